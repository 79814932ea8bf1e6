#include "experiments/read/memory_readings.h"

#include "experiments/base/order.h"
#include "experiments/read/files.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* More than any address space; sums of such values cannot overflow. */
#define MAX_BYTES (UINT64_C(1) << 57)

struct exp_memory_readings {
    struct experiment *experiment;
    int file;
    uint64_t offset;
    bool damaged;
    struct exp_process **by_lineage;
    size_t process_count;
    struct exp_memory_reading reading;
};

struct exp_memory_readings *exp_memory_readings_open(struct experiment *experiment)
{
    struct exp_memory_readings *readings = mem_zeroed(1, sizeof *readings);
    readings->experiment = experiment;
    readings->file = -1;
    return readings;
}

void exp_memory_readings_close(struct exp_memory_readings *readings)
{
    if (!readings)
        return;
    exp_close_file(readings->file);
    free(readings->by_lineage);
    free(readings);
}

static bool open_file(struct exp_memory_readings *readings)
{
    char *path = mem_format("%s/" EXP_READING_FILE, readings->experiment->path);
    readings->file = exp_open_file(path);
    if (readings->file < 0 && errno != ENOENT) {
        exp_note_damage(readings->experiment, "%s: %s; resident memory is not shown", path,
                        exp_open_failure());
        readings->damaged = true;
    }
    free(path);
    return readings->file >= 0;
}

static int compare_lineages(const void *a, const void *b)
{
    return strcmp((*(struct exp_process *const *)a)->lineage,
                  (*(struct exp_process *const *)b)->lineage);
}

static struct exp_process *find_process(struct exp_memory_readings *readings, char *lineage)
{
    const size_t size = sizeof(struct exp_process *), count = readings->experiment->process_count;
    if (count == 0)
        return NULL;
    if (readings->process_count != count) {
        readings->by_lineage = mem_resize(readings->by_lineage, count, size);
        readings->process_count = count;
        memcpy(readings->by_lineage, readings->experiment->processes, count * size);
        qsort(readings->by_lineage, count, size, compare_lineages);
    }
    struct exp_process *wanted = &(struct exp_process){.lineage = lineage};
    struct exp_process **found =
        bsearch(&wanted, readings->by_lineage, count, size, compare_lineages);
    return found ? *found : NULL;
}

static bool values_are_possible(const struct exp_memory_reading *reading)
{
    uint64_t all = reading->header.swapped | reading->header.peak_resident;
    for (int part = 0; part < EXP_MEMORY_PART_COUNT; part++)
        all |= reading->header.resident[part];
    for (size_t i = 0; i < reading->header.range_count; i++) {
        const struct exp_memory_range *range = &reading->ranges[i];
        if (range->resident > range->size)
            return false;
        all |= range->address | range->size;
    }
    return all < MAX_BYTES;
}

static bool note_damage(struct exp_memory_readings *readings)
{
    exp_note_damage(readings->experiment,
                    "%s/" EXP_READING_FILE ": damaged at byte %" PRIu64
                    "; later readings of resident memory are left out",
                    readings->experiment->path, readings->offset);
    readings->damaged = true;
    return false;
}

static bool read_part(const struct exp_memory_readings *readings, void *part, size_t size,
                      size_t start)
{
    return exp_read_at(readings->file, part, size, readings->offset + start) == size;
}

static bool read_record(struct exp_memory_readings *readings)
{
    struct exp_memory_reading *reading = &readings->reading;
    struct exp_reading_header *header = &reading->header;
    char lineage[NAME_MAX + 8];
    if (!read_part(readings, header, sizeof *header, 0))
        return false;
    size_t ranges_size = header->range_count * sizeof *reading->ranges;
    size_t lineage_start = sizeof *header + ranges_size;
    if (header->magic != EXP_READING_MAGIC || header->range_count > EXP_MEMORY_MAX_RANGES ||
        header->size <= lineage_start || header->size - lineage_start > sizeof lineage)
        return note_damage(readings);
    size_t lineage_size = header->size - lineage_start;
    if (!read_part(readings, reading->ranges, ranges_size, sizeof *header) ||
        !read_part(readings, lineage, lineage_size, lineage_start))
        return false;
    if (!memchr(lineage, '\0', lineage_size) || !values_are_possible(reading))
        return note_damage(readings);
    reading->process = find_process(readings, lineage);
    return true;
}

const struct exp_memory_reading *exp_memory_readings_next(struct exp_memory_readings *readings)
{
    if (readings->damaged || (readings->file < 0 && !open_file(readings)))
        return NULL;
    const struct experiment *experiment = readings->experiment;
    while (read_record(readings)) {
        /* The next refresh may bring its process. */
        if (!readings->reading.process && experiment->running &&
            readings->reading.header.time >= experiment->refresh_time)
            return NULL;
        readings->offset += readings->reading.header.size;
        if (readings->reading.process)
            return &readings->reading;
    }
    return NULL;
}

size_t exp_reading_range_from(const struct exp_memory_reading *reading, uint64_t address)
{
    return COUNT_LEADING(i, reading->header.range_count,
                         reading->ranges[i].address + reading->ranges[i].size <= address);
}

size_t exp_reading_range_at(const struct exp_memory_reading *reading, uint64_t address)
{
    size_t index = exp_reading_range_from(reading, address), count = reading->header.range_count;
    return index < count && reading->ranges[index].address <= address ? index : count;
}

uint64_t exp_range_overlap(const struct exp_memory_range *range, uint64_t start, uint64_t size)
{
    uint64_t first = MAX(range->address, start),
             end = MIN(range->address + range->size, start + size);
    return end > first ? end - first : 0;
}

uint64_t exp_range_share(const struct exp_memory_range *range, uint64_t bytes)
{
    if (bytes >= range->size)
        return range->resident;
    return (uint64_t)((unsigned __int128)range->resident * bytes / range->size);
}
