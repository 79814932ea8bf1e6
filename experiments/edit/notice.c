#include "experiments/edit/notice.h"

#include "experiments/edit/files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define WARNINGS_FILE "warnings.xml"

/* gprofng prints the text of a warning whose id it does not know. */
static const char notice[] =
    "<event kind=\"cwarn\" id=\"299\" packed=\"1\">This experiment is packed, and gprofng cannot "
    "see its heap data. Run: analyzer unpack EXPERIMENT</event>\n";

bool notice_add_beside_log(const struct process_files *process)
{
    int file = exp_open_regular(process->directory, WARNINGS_FILE, O_WRONLY | O_CREAT | O_EXCL);
    uint64_t end = 0;
    bool added =
        file >= 0 && exp_append(file, &(struct iovec){(char *)notice, strlen(notice)}, 1, &end);
    exp_close_file(file);
    return added;
}

static bool remove_beside_log(const struct process_files *process)
{
    return unlinkat(process->directory, WARNINGS_FILE, 0) == 0 || errno == ENOENT;
}

bool notice_add_to_log(struct process_files *process)
{
    return process_log_add(process, notice) && remove_beside_log(process);
}

bool notice_remove(struct process_files *process)
{
    return process_log_remove(process, notice) && remove_beside_log(process);
}
