#include "libcollector/collect/launch/removal.h"

#include "experiments/edit/files.h"
#include "experiments/edit/writers.h"
#include "experiments/format/attachment.h"
#include "experiments/format/layout.h"
#include "libcollector/collect/message.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static bool file_begins_with(int directory, const char *name, const void *mark, size_t mark_size,
                             size_t within)
{
    char head[1024];
    int file = exp_open_regular(directory, name, O_RDONLY);
    ssize_t length = file < 0 ? -1 : read(file, head, within < sizeof head ? within : sizeof head);
    exp_close_file(file);
    return length > 0 && memmem(head, (size_t)length, mark, mark_size);
}

static bool log_has(int directory, const char *element)
{
    return file_begins_with(directory, EXP_LOG_FILE, element, strlen(element), SIZE_MAX);
}

bool holds_run(int directory)
{
    const uint32_t magic = EXP_TREE_MAGIC;
    return file_begins_with(directory, EXP_TREE_FILE, &magic, sizeof magic, sizeof magic) ||
           log_has(directory, "<experiment ") || log_has(directory, "<profile name=");
}

static bool is_rank(const char *name)
{
    return exp_is_member_name(name) && name[0] != '_';
}

static bool belongs_to_job(int directory, const char *name, void *context)
{
    (void)directory, (void)context;
    return is_rank(name) || strcmp(name, JOB_FILE) == 0;
}

static bool marks_run(const char *name)
{
    return strcmp(name, EXP_LOG_FILE) == 0 || strcmp(name, EXP_TREE_FILE) == 0;
}

static bool remove_unless_mark(int directory, const char *name, void *keep_ranks)
{
    return marks_run(name) || (*(bool *)keep_ranks && is_rank(name)) ||
           remove_entry(directory, name);
}

/* The marks go last, so that -O accepts what an interrupted removal has left. */
static bool remove_contents(int directory, bool keep_ranks)
{
    return exp_each_entry(directory, remove_unless_mark, &keep_ranks) &&
           remove_entry(directory, EXP_LOG_FILE) && remove_entry(directory, EXP_TREE_FILE);
}

bool remove_entry(int directory, const char *name)
{
    if (unlinkat(directory, name, 0) == 0 || errno == ENOENT)
        return true;
    if (errno != EISDIR)
        return false;
    int inner = exp_open_directory(directory, name);
    bool removed =
        inner >= 0 && remove_contents(inner, false) && unlinkat(directory, name, AT_REMOVEDIR) == 0;
    exp_close_file(inner);
    return removed || errno == ENOENT;
}

/* Its processes let go only as they next allocate. */
static bool is_attachment_over(int directory)
{
    static const char parameter[] = EXP_ATTACHED_PARAMETER ":on;";
    struct exp_tree tree;
    int file = exp_open_regular(directory, EXP_TREE_FILE, O_RDONLY);
    bool is_over = file >= 0 && exp_read_whole(file, &tree, sizeof tree, 0) &&
                   (exp_is_abandoned(&tree) || tree.author.is_gone);
    exp_close_file(file);
    return is_over &&
           file_begins_with(directory, EXP_TREE_FILE, parameter, strlen(parameter), SIZE_MAX);
}

void remove_experiment(const char *path)
{
    int directory = exp_open_directory(AT_FDCWD, path);
    if (directory < 0 && errno == ENOENT)
        return;
    if (directory < 0 && errno != ENOTDIR && errno != ELOOP)
        fail("cannot replace %s: %s", path, strerror(errno));
    if (directory < 0 || !(holds_run(directory) || exp_each_entry(directory, belongs_to_job, NULL)))
        fail("will not replace %s: it is not an experiment", path);
    /* Doubt is no obstacle: a writer that we cannot see survives the removal of its files. */
    if (exp_all_writers(directory) == EXP_RUNNING && !is_attachment_over(directory))
        fail("will not replace %s: it is still being recorded", path);
    if (!remove_contents(directory, false) || (rmdir(path) != 0 && errno != ENOENT))
        fail("cannot replace %s: %s", path, strerror(errno));
    close(directory);
}

static bool is_idle_descendant(int directory, const char *name, void *context)
{
    (void)context;
    int member = name[0] == '_' ? exp_open_directory(directory, name) : -1;
    bool idle = member < 0 || exp_all_writers(member) != EXP_RUNNING;
    exp_close_file(member);
    return idle;
}

void remove_run_around_ranks(int directory, const char *path)
{
    if (exp_own_writers(directory) == EXP_RUNNING ||
        !exp_each_entry(directory, is_idle_descendant, NULL))
        fail("will not replace %s: it is still being recorded", path);
    if (!remove_contents(directory, true))
        fail("cannot replace %s: %s", path, strerror(errno));
}
