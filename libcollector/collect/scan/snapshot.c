#include "libcollector/collect/scan/snapshot.h"

#include "experiments/base/memory.h"
#include "experiments/base/thread.h"
#include "experiments/edit/files.h"
#include "experiments/read/statistics.h"
#include "libcollector/collect/doorbell.h"
#include "libcollector/collect/launch/modules.h"
#include "libcollector/collect/proc/status.h"
#include "libcollector/collect/scan/epoll.h"
#include "libcollector/collect/scan/permission.h"
#include "libcollector/collect/scan/regions.h"
#include "libcollector/collect/scan/sieve.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A thread that is only watched may wake. */
enum { ATTEMPTS = 3 };

struct snapshot {
    struct scan_subject subject;
    const struct process_files *files;
    uint32_t pid;
    int file;
    uint64_t offset; /* of its header */
    struct hold hold;
    struct exp_scan_layout layout;
    struct exp_scan_writer *writer;
};

static bool has_parameter(const struct run *run, const char *key, const char *value)
{
    const char *given = options_parameter(&run->options, key);
    return given && strcmp(given, value) == 0;
}

/* The first thread may have ended, and then shows no memory. */
static void choose_thread(void *context, uint32_t id)
{
    struct scan_subject *subject = context;
    if (subject->paths.pid && subject->request.thread == 0)
        return;
    struct proc_status status = proc_status(id);
    if (status.is_alive && (!subject->request.thread || status.own_id == subject->request.thread)) {
        subject->paths.pid = id;
        subject->header.private_bytes = status.private_bytes;
    }
}

/* Seeing our own `control` in its memory proves that the number is this process's. */
static bool find_process(struct snapshot *snapshot)
{
    struct scan_subject *subject = &snapshot->subject;
    struct exp_control seen;
    subject->paths.pid = 0;
    if (!proc_each_number(snapshot->pid, "task", choose_thread, subject) || !subject->paths.pid)
        return subject_fail(subject, EXP_SCAN_UNREADABLE, ESRCH);
    if (!permission_to_read())
        return subject_fail(subject, EXP_SCAN_UNREADABLE, EPERM);
    if (subject_read(subject, exp_control_author(subject->control)->address, &seen, sizeof seen) !=
        sizeof seen)
        return subject_fail(subject, EXP_SCAN_UNREADABLE, errno);
    return memcmp(&seen, subject->control, offsetof(struct exp_control, end_time)) == 0 ||
           subject_fail(subject, EXP_SCAN_UNREADABLE, ESRCH);
}

static bool is_affordable(struct scan_subject *subject, bool is_automatic)
{
    return !is_automatic || subject->header.private_bytes <= EXP_SCAN_AUTO_BYTES ||
           subject_fail(subject, EXP_SCAN_TOO_LARGE, 0);
}

static void write_block(const struct exp_stats_block *block, void *context)
{
    struct snapshot *snapshot = context;
    subject_beat(snapshot->subject.run);
    if (!(block->flags & EXP_STATS_SEGMENT))
        exp_scan_write_block(snapshot->writer, block);
}

/* Without a trace, nobody could tell later which blocks were live now. */
static bool write_blocks(struct snapshot *snapshot)
{
    struct exp_error error;
    bool is_listed = !has_parameter(snapshot->subject.run, "H", "off") ||
                     exp_stats_each_block(exp_descriptor_path(snapshot->files->directory).text, 0,
                                          write_block, snapshot, &error);
    exp_scan_end_blocks(snapshot->writer);
    return is_listed || subject_fail(&snapshot->subject, EXP_SCAN_UNREADABLE, EIO);
}

static uint64_t room_left(const struct exp_tree *tree)
{
    uint64_t used = __atomic_load_n(&tree->size_used, __ATOMIC_RELAXED);
    return tree->size_limit ? tree->size_limit - MIN(used, tree->size_limit) : UINT64_MAX;
}

static void write_payload(void *context)
{
    struct snapshot *snapshot = context;
    struct scan_subject *subject = &snapshot->subject;
    bool is_automatic = !has_parameter(subject->run, "scan", "on");
    if (!find_process(snapshot) || !is_affordable(subject, is_automatic) ||
        !hold_begin(&snapshot->hold))
        return;
    subject->header.time = run_now(subject->run);
    if (!regions_survey(&snapshot->hold, is_automatic, &snapshot->layout))
        return;
    /* At the exit no event will come any more. */
    if (subject->request.marker)
        epoll_add_pointers(subject->paths.pid, &snapshot->layout);
    sieve_loose(&snapshot->layout);
    snapshot->writer = exp_scan_writer_create(
        snapshot->file, snapshot->offset + sizeof subject->header, room_left(subject->run->tree),
        subject->header.private_bytes > EXP_SCAN_AUTO_BYTES);
    exp_scan_write_layout(snapshot->writer, &snapshot->layout);
    if (!write_blocks(snapshot) || !sieve_memory(subject, &snapshot->layout, snapshot->writer) ||
        !hold_has_lasted(&snapshot->hold))
        return;
    subject->header.size = exp_scan_writer_finish(snapshot->writer);
    if (!subject->header.size)
        subject_fail(subject, EXP_SCAN_NOT_WRITTEN, exp_scan_writer_error(snapshot->writer));
}

/* The header comes before the process goes on, so that a reader finds it before later packets. */
static void conclude(struct snapshot *snapshot, uint64_t start)
{
    struct scan_subject *subject = &snapshot->subject;
    struct exp_scan_header *header = &subject->header;
    if (!subject_is_waiting(subject) || header->outcome != EXP_SCAN_TAKEN) {
        header->size = 0;
        header->time = start;
        if (ftruncate(snapshot->file, (off_t)snapshot->offset) != 0)
            return;
    }
    header->pause = run_now(subject->run) - start;
    exp_scan_seal(header);
    if (exp_write_at(snapshot->file, header, sizeof *header, snapshot->offset)) {
        snapshot->offset += sizeof *header + header->size;
        __atomic_add_fetch(&subject->run->tree->size_used, sizeof *header + header->size,
                           __ATOMIC_RELAXED);
    }
}

static void forget_attempt(struct snapshot *snapshot)
{
    hold_end(&snapshot->hold);
    exp_scan_writer_destroy(snapshot->writer);
    snapshot->writer = NULL;
    exp_scan_layout_clear(&snapshot->layout);
}

static void *attempt(void *context)
{
    struct snapshot *snapshot = context;
    struct exp_scan_header *header = &snapshot->subject.header;
    uint64_t start = run_now(snapshot->subject.run);
    for (int attempts = 1;; attempts++) {
        *header = (struct exp_scan_header){.marker = snapshot->subject.request.marker};
        if (!mem_try(write_payload, snapshot))
            subject_fail(&snapshot->subject, EXP_SCAN_NOT_WRITTEN, ENOMEM);
        if (header->outcome != EXP_SCAN_RAN_ON || !(header->flags & EXP_SCAN_LACKS_REGISTERS) ||
            attempts == ATTEMPTS)
            break;
        forget_attempt(snapshot);
        if (ftruncate(snapshot->file, (off_t)snapshot->offset) != 0)
            subject_fail(&snapshot->subject, EXP_SCAN_NOT_WRITTEN, errno);
    }
    conclude(snapshot, start);
    forget_attempt(snapshot);
    return NULL;
}

bool snapshot_is_wanted(struct exp_control *control)
{
    return (doorbell_read(&exp_control_scan(control)->state) & EXP_SCAN_PHASE_MASK) ==
           EXP_SCAN_ASKED;
}

void snapshot_take(const struct run *run, const struct process_files *files,
                   uint32_t number_in_proc, const char *lineage, uint64_t *end)
{
    struct exp_scan_request *request = exp_control_scan(files->control);
    char *experiment = smaps_spelling(run->destination.path);
    char *libraries = smaps_spelling(modules_directory());
    char *control = smaps_control_path(experiment, lineage);
    struct snapshot snapshot = {
        .subject = {run, {0, control, experiment, libraries}, files->control, *request, {0}},
        .files = files,
        .pid = number_in_proc,
        .file = exp_open_regular(files->directory, EXP_SCAN_FILE, O_WRONLY | O_CREAT),
        .offset = *end,
        .hold.subject = &snapshot.subject,
    };
    uint32_t state = snapshot.subject.request.state;
    pthread_t tracer;
    if ((state & EXP_SCAN_PHASE_MASK) == EXP_SCAN_ASKED) {
        if (snapshot.file >= 0 && thread_start(&tracer, THREAD_USUAL_STACK, attempt, &snapshot))
            pthread_join(tracer, NULL);
        exp_scan_conclude(request, state);
        doorbell_wake(&request->state);
    }
    *end = snapshot.offset;
    exp_close_file(snapshot.file);
    free(control);
    free(libraries);
    free(experiment);
}
