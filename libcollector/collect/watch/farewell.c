#include "libcollector/collect/watch/farewell.h"

#include "experiments/base/buffer.h"
#include "experiments/base/string_set.h"
#include "experiments/edit/files.h"
#include "experiments/edit/process_files.h"
#include "experiments/format/layout.h"
#include "experiments/format/ranks.h"
#include "libcollector/collect/message.h"
#include "libcollector/collect/units.h"
#include "libcollector/collect/watch/roster.h"
#include "libcollector/collect/watch/xml_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_WARNINGS 10
#define SHELL_SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%"

struct logs {
    struct string_set warnings;
    bool has_ranks;
};

static void take_element(void *context, struct exp_element *element)
{
    struct logs *logs = context;
    const char *text = exp_attribute(element, "text");
    size_t known = logs->warnings.list.count;
    if (text && exp_attribute_is(element, "kind", "warning") && known <= MOST_WARNINGS &&
        string_set_add(&logs->warnings, text) == known)
        say("warning: %s", known < MOST_WARNINGS ? text : "the report has further warnings");
    logs->has_ranks |= exp_attribute_is(element, "code", EXP_RANKS_NOTE);
    free(element);
}

/* The tasks of srun are no descendants of it. */
static bool runs_srun(const struct run *run)
{
    return !run->destination.is_rank && !run->options.pid &&
           strcmp(basename(run->options.command[0]), "srun") == 0;
}

static void repeat_logs(const struct run *run)
{
    struct logs logs = {.has_ranks = runs_srun(run)};
    struct roster roster;
    roster_open(&roster, run->destination.directory);
    for (struct roster_entry entry;
         logs.warnings.list.count <= MOST_WARNINGS && roster_next(&roster, &entry);) {
        int directory = exp_open_directory(run->destination.directory, entry.directory);
        /* Only warnings and notes have a code. */
        if (process_log_has(directory, " code=\""))
            xml_file_read(directory, EXP_LOG_FILE, &(uint64_t){0}, take_element, &logs);
        exp_close_file(directory);
    }
    roster_close(&roster);
    string_set_clear(&logs.warnings);
    if (logs.has_ranks)
        say("warning: " EXP_RANKS_ADVICE);
}

static void tell_of_stop(const struct run *run, const struct exp_stop *stop, const char *whose)
{
    uint64_t start = run->tree->start_time;
    double seconds = stop->time > start ? (double)(stop->time - start) / SECOND : 0;
    if (stop->reason == EXP_STOP_ERROR) {
        complain("%s stopped after %.3f s: %s", whose, seconds, strerror((int)stop->error));
    } else if (stop->reason == EXP_STOP_DETACHED) {
        say("detached after %.3f s", seconds);
    } else if (stop->reason != EXP_STOP_NONE) {
        say("%s stopped after %.3f s: %s", whose, seconds,
            stop->reason == EXP_STOP_DURATION     ? "the end of the span (-t)"
            : stop->reason == EXP_STOP_SIZE_LIMIT ? "the size limit (-L) was reached"
                                                  : "the program asked for that");
    }
}

static void tell_of_losses(const struct run *run, const struct tally *tally)
{
    const struct exp_tree *tree = run->tree;
    tell_of_stop(run, &tree->stop, "the recording");
    if (tally->stopped && tally->first_stop.reason != tree->stop.reason)
        tell_of_stop(run, &tally->first_stop,
                     tally->stopped == 1 ? "the recording of one process"
                                         : "the recording of several processes");
    if (tree->failed)
        complain("%" PRIu32 " process%s could not be recorded: %s", tree->failed,
                 tree->failed == 1 ? "" : "es",
                 (int)tree->failed_error < 0 ? "the size limit (-L) was reached"
                                             : strerror((int)tree->failed_error));
    if (tally->entry_error)
        complain("cannot let the user whom the program became into the experiment: %s; run collect "
                 "as that user, or record on a file system with access control lists (-d)",
                 strerror(tally->entry_error));
    else if (tree->failed && tree->failed_error == EACCES)
        complain("a process that changes its user must be able to reach %s; choose another folder "
                 "with -d",
                 run->destination.path);
    if (tally->lost_events)
        say("warning: %" PRIu64 " events were lost", tally->lost_events);
    if (tally->packing_error)
        say("warning: some data is left unpacked, and none of it is lost: %s",
            strerror(tally->packing_error));
}

static void tell_of_survivors(const struct aftermath *aftermath)
{
    if (aftermath->successor)
        say("the program has left processes running; process %d looks after their recording, and "
            "ends with the last of them",
            aftermath->successor);
    else if (aftermath->ended_others)
        say("the program has left processes running; they were killed, since collect is the first "
            "process of their PID namespace");
    else if (aftermath->fork_error)
        complain("the program has left processes running; they go on recording, but nothing packs, "
                 "archives or tidies their files: cannot start a process for that: %s",
                 strerror(aftermath->fork_error));
}

static char *quoted_for_shell(const char *path)
{
    struct buffer quoted;
    FILE *out = buffer_open(&quoted);
    const char *quote = path[strspn(path, SHELL_SAFE)] ? "'" : "";
    fprintf(out, "%s%s", quote, path[0] == '-' ? "./" : "");
    for (; *path; path++)
        fprintf(out, *path == '\'' ? "%c\\''" : "%c", *path);
    fputs(quote, out);
    buffer_close(&quoted);
    return quoted.data;
}

static void tell_of_unused_prefixes(const struct surveyor *surveyor)
{
    const struct string_set *found = &surveyor->prefixes_found;
    for (size_t i = 0; i < surveyor->prefixes->count; i++)
        if (string_set_find(found, surveyor->prefixes->items[i]) == found->list.count)
            say("warning: no binary's symbols show a function %smalloc, which --allocator asked "
                "for",
                surveyor->prefixes->items[i]);
}

void farewell_print(const struct run *run, const struct surveyor *surveyor,
                    const struct aftermath *aftermath)
{
    /* A dump may have been appended through another opening of the same file. */
    if (options_parameter(&run->options, "dump_fd"))
        lseek(STDERR_FILENO, 0, SEEK_END);
    if (!destination_is_in_place(&run->destination)) {
        complain("%s was removed or moved during the run, so the recording may have stopped there",
                 run->destination.path);
        return;
    }
    repeat_logs(run);
    tell_of_unused_prefixes(surveyor);
    tell_of_losses(run, &aftermath->tally);
    tell_of_survivors(aftermath);
    if (!run->destination.announces)
        return;
    const char *name = run->destination.name;
    char *quoted = quoted_for_shell(name);
    say("%s %s%s; read it with: analyzer %s",
        aftermath->successor || aftermath->fork_error ? "still recording" : "recorded", name,
        aftermath->tally.packed ? " (packed)" : "", quoted);
    free(quoted);
}
