#include "experiments/read/memory_samples.h"

#include "experiments/read/files.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* More than any address space; sums of such values cannot overflow. */
#define MAX_BYTES (UINT64_C(1) << 57)

struct exp_memory_samples {
    struct experiment *experiment;
    int file;
    uint64_t offset;
    bool damaged;
    struct exp_process **by_lineage;
    size_t process_count;
    struct exp_memory_reading reading;
};

struct exp_memory_samples *exp_memory_samples_open(struct experiment *experiment)
{
    struct exp_memory_samples *samples = mem_zeroed(1, sizeof *samples);
    samples->experiment = experiment;
    samples->file = -1;
    return samples;
}

void exp_memory_samples_close(struct exp_memory_samples *samples)
{
    if (!samples)
        return;
    exp_close_file(samples->file);
    free(samples->by_lineage);
    free(samples);
}

static bool open_file(struct exp_memory_samples *samples)
{
    char *path = mem_format("%s/" EXP_MEMORY_SAMPLE_FILE, samples->experiment->path);
    samples->file = exp_open_file(path);
    if (samples->file < 0 && errno != ENOENT) {
        exp_note_damage(samples->experiment, "%s: %s; resident memory is not shown", path,
                        exp_open_failure());
        samples->damaged = true;
    }
    free(path);
    return samples->file >= 0;
}

static int compare_lineages(const void *a, const void *b)
{
    return strcmp((*(struct exp_process *const *)a)->lineage,
                  (*(struct exp_process *const *)b)->lineage);
}

static struct exp_process *find_process(struct exp_memory_samples *samples, char *lineage)
{
    const size_t size = sizeof(struct exp_process *), count = samples->experiment->process_count;
    if (count == 0)
        return NULL;
    if (samples->process_count != count) {
        samples->by_lineage = mem_resize(samples->by_lineage, count, size);
        samples->process_count = count;
        memcpy(samples->by_lineage, samples->experiment->processes, count * size);
        qsort(samples->by_lineage, count, size, compare_lineages);
    }
    struct exp_process *wanted = &(struct exp_process){.lineage = lineage};
    struct exp_process **found =
        bsearch(&wanted, samples->by_lineage, count, size, compare_lineages);
    return found ? *found : NULL;
}

static bool values_are_possible(const struct exp_memory_reading *reading)
{
    uint64_t all = reading->sample.swapped | reading->sample.peak_resident;
    for (int part = 0; part < EXP_MEMORY_PART_COUNT; part++)
        all |= reading->sample.resident[part];
    for (size_t i = 0; i < reading->sample.range_count; i++) {
        const struct exp_memory_range *range = &reading->ranges[i];
        if (range->resident > range->size)
            return false;
        all |= range->address | range->size;
    }
    return all < MAX_BYTES;
}

static bool note_damage(struct exp_memory_samples *samples)
{
    exp_note_damage(samples->experiment,
                    "%s/" EXP_MEMORY_SAMPLE_FILE ": damaged at byte %" PRIu64
                    "; later samples of resident memory are left out",
                    samples->experiment->path, samples->offset);
    samples->damaged = true;
    return false;
}

static bool read_part(const struct exp_memory_samples *samples, void *part, size_t size,
                      size_t start)
{
    return exp_read_at(samples->file, part, size, samples->offset + start) == size;
}

static bool read_record(struct exp_memory_samples *samples)
{
    struct exp_memory_reading *reading = &samples->reading;
    struct exp_memory_sample *sample = &reading->sample;
    char lineage[NAME_MAX + 8];
    if (!read_part(samples, sample, sizeof *sample, 0))
        return false;
    size_t ranges_size = sample->range_count * sizeof *reading->ranges;
    size_t lineage_start = sizeof *sample + ranges_size;
    if (sample->magic != EXP_MEMORY_SAMPLE_MAGIC || sample->range_count > EXP_MEMORY_MAX_RANGES ||
        sample->size <= lineage_start || sample->size - lineage_start > sizeof lineage)
        return note_damage(samples);
    size_t lineage_size = sample->size - lineage_start;
    if (!read_part(samples, reading->ranges, ranges_size, sizeof *sample) ||
        !read_part(samples, lineage, lineage_size, lineage_start))
        return false;
    if (!memchr(lineage, '\0', lineage_size) || !values_are_possible(reading))
        return note_damage(samples);
    reading->process = find_process(samples, lineage);
    return true;
}

const struct exp_memory_reading *exp_memory_samples_next(struct exp_memory_samples *samples)
{
    if (samples->damaged || (samples->file < 0 && !open_file(samples)))
        return NULL;
    const struct experiment *experiment = samples->experiment;
    while (read_record(samples)) {
        /* The next refresh may bring its process. */
        if (!samples->reading.process && experiment->live &&
            samples->reading.sample.time >= experiment->refresh_time)
            return NULL;
        samples->offset += samples->reading.sample.size;
        if (samples->reading.process)
            return &samples->reading;
    }
    return NULL;
}
