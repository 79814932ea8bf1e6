#include "libcollector/collect/watch/supervisor.h"

#include "experiments/base/memory.h"
#include "experiments/edit/files.h"
#include "experiments/edit/notice.h"
#include "experiments/edit/packer.h"
#include "libcollector/collect/doorbell.h"
#include "libcollector/collect/launch/volume.h"
#include "libcollector/collect/proc/fate.h"
#include "libcollector/collect/scan/snapshot.h"
#include "libcollector/collect/watch/allowance.h"
#include "libcollector/collect/watch/patch_service.h"
#include "libcollector/collect/watch/roster.h"
#include "libcollector/collect/watch/statistics_file.h"
#include "libcollector/collect/watch/tenants.h"
#include "libcollector/collect/watch/worker.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

#define PACKING_THRESHOLD (32 * MEBIBYTE)
/* A process with less is packed when it has ended. */
#define WORTH_PACKING_EARLY (64 * KIBIBYTE)
#define SHORTEST_PAUSE (2 * MILLISECOND)
#define LONGEST_PAUSE (128 * MILLISECOND)
#define PAUSE_AFTER_FAILURE (200 * MILLISECOND)
#define ROLL_CALL_PERIOD (10 * MILLISECOND)
#define ROLL_CALL_PERIOD_PER_PROCESS (MILLISECOND / 10)
#define ENDED_PROCESSES_PER_ROUND 8
#define LONGEST_EXEC SECOND
#define UNMAPPING_WAITS 50

struct ward {
    struct ward *next;
    struct process_files files;
    uint64_t heap_size, map_size; /* as last seen */
    struct packer *packer;
    uint64_t retry_time;
    int fate;
    char directory[];
};

struct supervisor {
    const struct run *run;
    uint32_t *watcher_bell;
    struct worker worker;
    struct roster roster;
    struct ward *running;
    uint64_t running_count;
    struct ward *unpacked;              /* ended, with their files closed */
    char child_directory[NAME_MAX + 1]; /* of the last image of the process that we wait for */
    struct exp_author last_to_exec;
    uint64_t exec_deadline;
    uint64_t heap_total;
    struct pack_bench bench;
    struct allowance thorough_packing;
    uint64_t pause, next_roll_call;
    int wait_status; /* of the program, once it has ended */
    uint64_t end_time;
    bool has_noted_end;
    struct tenants tenants;
    struct patch_service patches;
    struct tally tally;
};

/* A process in a PID namespace below ours can have the same pid, and so can a later one. */
static bool is_image_of_child(const struct supervisor *supervisor, struct exp_control *control)
{
    const struct run *run = supervisor->run;
    uint32_t namespace = exp_control_author(control)->pid_namespace;
    return (pid_t)control->pid == run->child && !supervisor->has_noted_end &&
           (!namespace || namespace == run->child_namespace);
}

static bool admit_newcomers(struct supervisor *supervisor)
{
    bool any = false;
    for (struct roster_entry entry; roster_next(&supervisor->roster, &entry); any = true) {
        size_t name_size = strlen(entry.directory) + 1;
        struct ward *ward = mem_zeroed(1, sizeof *ward + name_size);
        if (!process_files_open(&ward->files, supervisor->run->destination.directory,
                                entry.directory)) {
            free(ward);
            continue;
        }
        memcpy(ward->directory, entry.directory, name_size);
        ward->fate = -1;
        if (is_image_of_child(supervisor, ward->files.control))
            memcpy(supervisor->child_directory, entry.directory, name_size);
        else if (ward->files.control->end == EXP_END_UNKNOWN)
            ward->fate = fate_watch(exp_control_author(ward->files.control));
        ward->next = supervisor->running;
        supervisor->running = ward;
        __atomic_add_fetch(&supervisor->running_count, 1, __ATOMIC_RELAXED);
    }
    return any;
}

/* Whether its heap file has grown. */
static bool take_stock(struct supervisor *supervisor, struct ward *ward)
{
    uint64_t size = __atomic_load_n(&ward->files.control->heap_size, __ATOMIC_RELAXED);
    uint64_t growth = size - ward->heap_size;
    supervisor->heap_total += growth;
    ward->heap_size = size;
    return growth != 0;
}

static bool needs_watcher(struct ward *ward)
{
    struct exp_control *control = ward->files.control;
    uint64_t map_size = __atomic_load_n(&control->map_size, __ATOMIC_RELAXED);
    bool has_new_code = map_size != ward->map_size;
    ward->map_size = map_size;
    return has_new_code || snapshot_is_wanted(control) ||
           doorbell_read(&control->readings_requested) != doorbell_read(&control->readings_served);
}

static bool is_packing(struct supervisor *supervisor)
{
    enum pack_mode mode = supervisor->run->options.pack;
    bool wanted = mode == PACK_ALWAYS ||
                  (mode == PACK_WHEN_LARGE && supervisor->heap_total > PACKING_THRESHOLD);
    /* A packer may have been left halfway, which harms the files no more than being killed. */
    if (wanted && supervisor->worker.lacked_memory) {
        supervisor->tally.packing_error = ENOMEM;
        return false;
    }
    if (wanted && !supervisor->bench.codec) {
        pack_bench_init(&supervisor->bench);
        supervisor->bench.size_used = &supervisor->run->tree->size_used;
    }
    return supervisor->bench.codec != NULL;
}

static void set_packing(struct ward *ward, bool packing)
{
    /* The writers read this line all the time. */
    if (ward->files.control->packing != packing)
        __atomic_store_n(&ward->files.control->packing, packing, __ATOMIC_RELEASE);
}

/* Whether there is more to do at once. */
static bool pack_running(struct supervisor *supervisor, struct ward *ward, uint64_t now)
{
    if (ward->heap_size < WORTH_PACKING_EARLY || now < ward->retry_time)
        return false;
    set_packing(ward, true);
    if (!ward->packer && (ward->packer = packer_create(&ward->files, &supervisor->bench))) {
        notice_add_beside_log(&ward->files);
        supervisor->tally.packed = true;
    }
    enum pack_progress progress = ward->packer ? packer_step(ward->packer) : PACK_FAILED;
    if (progress == PACK_FAILED)
        ward->retry_time = now + PAUSE_AFTER_FAILURE;
    return progress == PACK_MORE;
}

static void pack_ended(struct supervisor *supervisor, struct ward *ward)
{
    if (!ward->packer)
        ward->packer = packer_create(&ward->files, &supervisor->bench);
    if (!ward->packer || !packer_finish(ward->packer))
        supervisor->tally.packing_error = errno;
    if (ward->packer)
        supervisor->tally.packed = true;
    packer_destroy(ward->packer);
}

static void count_losses(struct tally *tally, const struct exp_control *control)
{
    tally->lost_events += control->lost_events;
    if (control->stop.reason != EXP_STOP_NONE && tally->stopped++ == 0)
        tally->first_stop = control->stop;
}

static void set_end(struct exp_control *control, int wait_status, uint64_t time)
{
    bool killed = WIFSIGNALED(wait_status);
    if (killed || !control->end_time)
        control->end_time = time;
    control->end_status = (uint32_t)(killed ? WTERMSIG(wait_status) : WEXITSTATUS(wait_status));
    __atomic_store_n(&control->end, killed ? EXP_END_SIGNAL : EXP_END_EXIT, __ATOMIC_RELEASE);
}

/* The time stays unknown. We notice late, and its blocks would count beside later ones. */
static void find_out_end(const struct supervisor *supervisor, const struct ward *ward)
{
    const struct run *run = supervisor->run;
    struct exp_control *control = ward->files.control;
    if (control->end != EXP_END_UNKNOWN)
        return;
    int wait_status = is_image_of_child(supervisor, control)
                          ? -1
                          : fate_status(exp_control_author(control), ward->fate);
    if (wait_status >= 0)
        set_end(control, wait_status, 0);
    /* Readers would take it for one that was detached from. */
    else if (run->options.pid && !control->stop.reason && !run->tree->stop.reason)
        control->end_time = run_now(run);
}

static void retire(struct supervisor *supervisor, struct ward *ward)
{
    const struct run *run = supervisor->run;
    find_out_end(supervisor, ward);
    exp_close_file(ward->fate);
    const struct exp_author *author = exp_control_author(ward->files.control);
    if (ward->files.control->end == EXP_END_EXEC && fate_is_open(author)) {
        supervisor->last_to_exec = *author;
        supervisor->exec_deadline = run_now(run) + LONGEST_EXEC;
    }
    take_stock(supervisor, ward);
    count_losses(&supervisor->tally, ward->files.control);
    set_packing(ward, false);
    /* Packing first: it frees the space that the rest may need, and leaves no chunk to tidy. */
    bool packing = is_packing(supervisor);
    if (packing)
        pack_ended(supervisor, ward);
    process_files_settle(&ward->files, run->tree->start_time, run_now(run));
    statistics_file_trim(ward->files.directory);
    if (packing)
        notice_add_to_log(&ward->files);
    process_files_close(&ward->files);
    if (packing || run->options.pack == PACK_NEVER) {
        free(ward);
    } else {
        ward->next = supervisor->unpacked;
        supervisor->unpacked = ward;
    }
}

static void retire_the_dead(struct supervisor *supervisor)
{
    for (struct ward **link = &supervisor->running, *ward; (ward = *link);) {
        if (!process_files_confirm_end(&ward->files)) {
            link = &ward->next;
            continue;
        }
        *link = ward->next;
        __atomic_sub_fetch(&supervisor->running_count, 1, __ATOMIC_RELAXED);
        retire(supervisor, ward);
    }
}

/* Those that ended before the tree grew large. Returns whether some are left. */
static bool pack_earlier_processes(struct supervisor *supervisor, size_t most)
{
    for (struct ward *ward; most && (ward = supervisor->unpacked); most--) {
        supervisor->unpacked = ward->next;
        if (process_files_open(&ward->files, supervisor->run->destination.directory,
                               ward->directory) &&
            notice_add_to_log(&ward->files))
            pack_ended(supervisor, ward);
        process_files_close(&ward->files);
        free(ward);
    }
    return supervisor->unpacked != NULL;
}

/* Thoroughly while that takes next to no time, as with most servers. Returns whether there is more
 * to do at once. */
static bool pack_some(struct supervisor *supervisor, uint64_t now)
{
    bool is_thorough = now >= allowed_from(&supervisor->thorough_packing), more = false;
    supervisor->bench.effort = is_thorough ? PACK_THOROUGHLY : PACK_QUICKLY;
    uint64_t since = is_thorough ? processor_time() : 0;
    for (struct ward *ward = supervisor->running; ward; ward = ward->next)
        more |= pack_running(supervisor, ward, now);
    more |= pack_earlier_processes(supervisor, ENDED_PROCESSES_PER_ROUND);
    if (is_thorough)
        allowance_pay(&supervisor->thorough_packing, now, processor_time() - since);
    return more;
}

static void stop_if_nearly_full(const struct run *run)
{
    struct exp_tree *tree = run->tree;
    if (!__atomic_load_n(&tree->stop.reason, __ATOMIC_RELAXED) &&
        volume_is_nearly_full(&run->volume, __atomic_load_n(&tree->size_used, __ATOMIC_RELAXED)))
        exp_stop_set(&tree->stop, EXP_STOP_ERROR, ENOSPC, run_now(run));
}

static uint64_t do_round(void *context)
{
    struct supervisor *supervisor = context;
    patch_service_look_ahead(&supervisor->patches);
    bool active = admit_newcomers(supervisor), call_watcher = active;
    for (struct ward *ward = supervisor->running; ward; ward = ward->next) {
        tenants_serve(&supervisor->tenants, supervisor->run, ward->files.control);
        patch_service_serve(&supervisor->patches, &ward->files);
        active |= take_stock(supervisor, ward);
        call_watcher |= needs_watcher(ward);
        if (supervisor->worker.lacked_memory)
            set_packing(ward, false);
    }
    if (call_watcher)
        doorbell_ring(supervisor->watcher_bell);

    uint64_t now = run_now(supervisor->run);
    bool more = is_packing(supervisor) && pack_some(supervisor, now);
    if (now >= supervisor->next_roll_call) {
        retire_the_dead(supervisor);
        stop_if_nearly_full(supervisor->run);
        supervisor->next_roll_call =
            now + ROLL_CALL_PERIOD + supervisor->running_count * ROLL_CALL_PERIOD_PER_PROCESS;
    }
    supervisor->pause = active ? SHORTEST_PAUSE : MIN(2 * supervisor->pause, LONGEST_PAUSE);
    return more ? 0 : supervisor->pause;
}

struct supervisor *supervisor_create(const struct run *run, struct surveyor *surveyor,
                                     const char *program, uint32_t *watcher_bell)
{
    struct supervisor *supervisor = mem_zeroed(1, sizeof *supervisor);
    supervisor->run = run;
    supervisor->patches.surveyor = surveyor;
    supervisor->patches.program = program ? realpath(program, NULL) : NULL;
    supervisor->watcher_bell = watcher_bell;
    supervisor->pause = SHORTEST_PAUSE / 2;
    supervisor->thorough_packing = (struct allowance){.one_in = 100, .burst = MILLISECOND};
    supervisor->worker =
        (struct worker){.bell = &run->tree->doorbell, .round = do_round, .context = supervisor};
    roster_open(&supervisor->roster, run->destination.directory);
    run->tree->supervised = true;
    return supervisor;
}

bool supervisor_admit(struct supervisor *supervisor, uint32_t user)
{
    return tenants_admit(&supervisor->tenants, supervisor->run, user, EXP_NEED_EXEC);
}

void supervisor_adopt_files(struct supervisor *supervisor, uint32_t user)
{
    tenants_adopt_files(&supervisor->tenants, supervisor->run, user);
}

void supervisor_start(struct supervisor *supervisor)
{
    worker_start(&supervisor->worker);
    if (!supervisor->worker.started)
        __atomic_store_n(&supervisor->run->tree->supervised, false, __ATOMIC_RELEASE);
}

static void record_end_of_child(void *context)
{
    struct supervisor *supervisor = context;
    admit_newcomers(supervisor);
    struct process_files files;
    if (!process_files_open(&files, supervisor->run->destination.directory,
                            supervisor->child_directory))
        return;
    /* Whoever is reading its /proc entries keeps its mappings a little longer. */
    for (int i = 0; i < UNMAPPING_WAITS && !process_files_confirm_end(&files); i++)
        usleep(MILLISECOND / 1000);
    /* After an exec that was not followed, the status is another program's. */
    if (files.control->end != EXP_END_EXEC)
        set_end(files.control, supervisor->wait_status, supervisor->end_time);
    process_files_close(&files);
}

/* Without the thread. A second try does less, and so needs less memory. */
static void do_here(struct supervisor *supervisor, void (*work)(void *context))
{
    worker_stop(&supervisor->worker);
    if (!mem_try(work, supervisor)) {
        supervisor->worker.lacked_memory = true;
        mem_try(work, supervisor);
    }
}

void supervisor_note_end(struct supervisor *supervisor, int wait_status, uint64_t end_time)
{
    supervisor->wait_status = wait_status;
    supervisor->end_time = end_time;
    do_here(supervisor, record_end_of_child);
    supervisor->has_noted_end = true;
}

static void call_roll(void *context)
{
    struct supervisor *supervisor = context;
    admit_newcomers(supervisor);
    for (struct ward *ward = supervisor->running; ward; ward = ward->next)
        take_stock(supervisor, ward);
    retire_the_dead(supervisor);
}

bool supervisor_has_wards(const struct supervisor *supervisor)
{
    return __atomic_load_n(&supervisor->running_count, __ATOMIC_RELAXED) != 0;
}

/* The next image may not be on the roster yet, and /proc may not tell us that it is ours. */
static bool awaits_image(const struct supervisor *supervisor)
{
    return run_now(supervisor->run) < supervisor->exec_deadline &&
           run_takes_newcomers(supervisor->run) && fate_is_open(&supervisor->last_to_exec);
}

bool supervisor_pause(struct supervisor *supervisor)
{
    do_here(supervisor, call_roll);
    return supervisor_has_wards(supervisor) || awaits_image(supervisor);
}

static void do_last_round(void *context)
{
    struct supervisor *supervisor = context;
    call_roll(supervisor);
    if (!is_packing(supervisor))
        return;
    pack_earlier_processes(supervisor, SIZE_MAX);
    for (struct ward *ward = supervisor->running; ward; ward = ward->next) {
        set_packing(ward, false);
        if (ward->packer && !packer_catch_up(ward->packer))
            supervisor->tally.packing_error = errno;
    }
}

void supervisor_finish(struct supervisor *supervisor)
{
    __atomic_store_n(&supervisor->run->tree->supervised, false, __ATOMIC_RELEASE);
    do_here(supervisor, do_last_round);
    for (struct ward *ward = supervisor->running; ward; ward = ward->next)
        set_packing(ward, false);
    tenants_dismiss(&supervisor->tenants, supervisor->run, supervisor->running != NULL);
}

struct tally supervisor_tally(const struct supervisor *supervisor)
{
    struct tally tally = supervisor->tally;
    for (const struct ward *ward = supervisor->running; ward; ward = ward->next)
        count_losses(&tally, ward->files.control);
    tally.entry_error = supervisor->tenants.error;
    return tally;
}
