#include "libcollector/collect/watch/readings.h"

#include "experiments/base/memory.h"
#include "experiments/edit/files.h"
#include "experiments/edit/process_files.h"
#include "libcollector/collect/doorbell.h"
#include "libcollector/collect/launch/modules.h"
#include "libcollector/collect/watch/allowance.h"
#include "libcollector/collect/watch/smaps.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define TRIES_FOR_FIRST 5

struct readings {
    const struct run *run;
    int file;
    uint64_t size;
    char *experiment, *libraries;
    /* Reading smaps holds up the process's mmap calls, so it gets only a share of the time. */
    struct allowance periodic, requested;
    bool is_frugal, is_sampling;
    struct smaps_reading latest;
};

struct readings *readings_create(const struct run *run)
{
    struct readings *readings = mem_zeroed(1, sizeof *readings);
    readings->run = run;
    readings->file = -1;
    readings->is_frugal = options_keep_only_statistics(&run->options);
    readings->is_sampling = options_parameter(&run->options, "sample") != NULL;
    readings->experiment = smaps_spelling(run->view.experiment);
    readings->libraries = smaps_spelling(run->view.libraries);
    readings->periodic = (struct allowance){.one_in = 20, .burst = 20 * MILLISECOND};
    readings->requested = (struct allowance){.one_in = 10, .burst = 200 * MILLISECOND};
    return readings;
}

static struct reading_pace pace_of(const struct readings *readings)
{
    return (struct reading_pace){readings->run->options.reading_period, readings->is_sampling,
                                 reading_thinning(readings->size, readings->is_frugal)};
}

static void pay(const struct readings *readings, struct allowance *allowance, uint64_t used)
{
    allowance_pay(allowance, run_now(readings->run), used << pace_of(readings).thinning);
}

static bool has_stopped(const struct readings *readings)
{
    return __atomic_load_n(&readings->run->tree->stop.reason, __ATOMIC_RELAXED) != EXP_STOP_NONE;
}

static void write_record(struct readings *readings, const char *lineage)
{
    static const char padding[8];
    struct exp_reading_header *header = &readings->latest.header;
    size_t length = strlen(lineage);
    const struct iovec parts[] = {
        {header, sizeof *header},
        {readings->latest.ranges, header->range_count * sizeof *readings->latest.ranges},
        {(char *)lineage, length},
        {(char *)padding, sizeof padding - length % sizeof padding},
    };
    header->magic = EXP_READING_MAGIC;
    header->size = (uint32_t)(sizeof *header + parts[1].iov_len + length + parts[3].iov_len);
    if (readings->file < 0)
        readings->file = exp_open_regular(readings->run->destination.directory, EXP_READING_FILE,
                                          O_WRONLY | O_CREAT | O_EXCL);
    if (readings->file >= 0 && exp_append(readings->file, parts, 4, &readings->size))
        __atomic_add_fetch(&readings->run->tree->size_used, header->size, __ATOMIC_RELAXED);
}

/* Into `latest`. False unless the process has the file `witness` mapped, and keeps still enough. */
static bool measure(struct readings *readings, const struct roster_entry *process,
                    const char *witness, uint16_t flags)
{
    struct smaps_subject subject = {process->number_in_proc, witness, readings->experiment,
                                    readings->libraries};
    uint64_t start = run_now(readings->run);
    if (!smaps_read(&subject, &readings->latest))
        return false;
    struct exp_reading_header *header = &readings->latest.header;
    header->time = start + (run_now(readings->run) - start) / 2;
    header->pid = process->pid;
    header->flags = flags;
    return true;
}

static void take_reading(struct readings *readings, const struct roster_entry *process,
                         uint16_t flags)
{
    if (has_stopped(readings))
        return;
    char *control = smaps_control_path(readings->experiment, process->lineage);
    if (measure(readings, process, control, flags))
        write_record(readings, process->lineage);
    free(control);
}

void readings_take_first(struct readings *readings, uint32_t number_in_proc)
{
    const struct run *run = readings->run;
    struct process_files files;
    if (!run->options.reading_period ||
        !process_files_open(&files, run->destination.directory, "."))
        return;
    struct roster_entry process = {.pid = (uint32_t)run->child, .number_in_proc = number_in_proc};
    /* After a very short span (-t) it has let go of `control`, but the collector stays. */
    char *collector = mem_format("%s" MODULES_CORE_LIBRARY, readings->libraries);
    bool is_taken = false;
    for (int i = 0; i < TRIES_FOR_FIRST && !is_taken; i++)
        is_taken = measure(readings, &process, collector, 0);
    if (is_taken) {
        uint64_t *time = &readings->latest.header.time;
        *time = MIN(*time, run_last_moment(run, files.control));
        write_record(readings, process.lineage);
    }
    free(collector);
    process_files_close(&files);
}

struct reading_schedule readings_schedule(const struct readings *readings, uint64_t birth)
{
    return reading_schedule_start(pace_of(readings), birth);
}

uint64_t readings_due(const struct readings *readings, const struct reading_schedule *schedule)
{
    if (!readings->run->options.reading_period || has_stopped(readings))
        return UINT64_MAX;
    return MAX(reading_schedule_next(schedule), allowed_from(&readings->periodic));
}

void readings_attend(struct readings *readings, const struct roster_entry *process,
                     struct reading_schedule *schedule)
{
    uint64_t since = processor_time(), now = run_now(readings->run);
    uint64_t resident = smaps_glance(process->number_in_proc);
    bool is_wanted = reading_schedule_glance(schedule, pace_of(readings), now, resident);
    if (is_wanted)
        take_reading(readings, process, 0);
    uint64_t used = processor_time() - since;
    if (is_wanted)
        reading_schedule_read(schedule, pace_of(readings), now, resident, used);
    pay(readings, &readings->periodic, used);
}

void readings_serve(struct readings *readings, const struct roster_entry *process,
                    struct exp_control *control)
{
    uint32_t requested = doorbell_read(&control->readings_requested);
    if (requested == control->readings_served)
        return;
    if (readings->run->options.reading_period &&
        run_now(readings->run) >= allowed_from(&readings->requested)) {
        uint64_t since = processor_time();
        take_reading(readings, process, EXP_READING_REQUESTED);
        pay(readings, &readings->requested, processor_time() - since);
    }
    __atomic_store_n(&control->readings_served, requested, __ATOMIC_RELEASE);
    doorbell_wake(&control->readings_served);
}
