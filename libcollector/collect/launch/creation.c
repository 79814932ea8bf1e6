#include "libcollector/collect/launch/creation.h"

#include "experiments/base/memory.h"
#include "experiments/edit/files.h"
#include "experiments/format/layout.h"
#include "libcollector/collect/launch/modules.h"
#include "libcollector/collect/launch/tree_file.h"
#include "libcollector/collect/message.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

/* gprofng shows each line of it as a comment. */
#define NOTES_FILE "notes"

static bool write_comments(const struct run *run)
{
    const struct word_list *comments = &run->options.comments;
    if (comments->count == 0)
        return true;
    int file =
        exp_open_regular(run->destination.directory, NOTES_FILE, O_WRONLY | O_CREAT | O_EXCL);
    bool written = file >= 0;
    for (size_t i = 0; written && i < comments->count; i++)
        written = dprintf(file, "%s\n", comments->items[i]) >= 0;
    exp_close_file(file);
    return written;
}

static bool write_settings(const struct run *run, char *preload)
{
    struct exp_settings head = {run->destination.mode, run->destination.is_rank};
    const struct iovec parts[] = {{&head, sizeof head},
                                  {run->parameters, strlen(run->parameters) + 1},
                                  {preload, strlen(preload) + 1}};
    int file = exp_open_regular(run->destination.directory, EXP_SETTINGS_FILE,
                                O_WRONLY | O_CREAT | O_EXCL);
    bool written = file >= 0 && exp_append(file, parts, COUNT_OF(parts), &(uint64_t){0});
    exp_close_file(file);
    return written;
}

void creation_abandon(const struct run *run, const char *what, const char *name)
{
    int error = errno;
    destination_remove(&run->destination);
    fail("%s %s: %s", what, name, strerror(error));
}

void creation_make_experiment(struct run *run, char *preload)
{
    run->parameters = options_parameter_string(&run->options);
    destination_create(&run->destination, &run->options);
    run->volume = volume_prepare(run->destination.directory);
    run->tree = tree_file_create(&run->volume, run->parameters, preload);
    if (!run->tree && errno == ENODEV) {
        destination_remove(&run->destination);
        fail("cannot record into %s: its file system cannot map files; choose another with -d",
             run->destination.name);
    }
    if (!run->tree || !destination_add_anchor(&run->destination) || !write_settings(run, preload) ||
        !write_comments(run))
        creation_abandon(run, "cannot write to", run->destination.name);
    run->birth = run->tree->author.birth;
    run->view = (struct process_view){run->destination.path, modules_directory(),
                                      modules_directory(), false};
}
