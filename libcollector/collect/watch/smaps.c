#include "libcollector/collect/watch/smaps.h"

#include "libcollector/collect/proc/page_map.h"
#include "libcollector/collect/proc/status.h"
#include "libcollector/collect/units.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define SMALLEST_LISTED (16 * KIBIBYTE)
#define LARGEST_OWN_DATA (2 * MEBIBYTE)
#define LARGEST_GUARD (64 * KIBIBYTE)

struct scan {
    const struct smaps_subject *subject;
    struct smaps_reading *reading;
    struct mapping current, previous;
    enum exp_memory_part part; /* of the current one */
    bool is_torn;
};

static int by_falling_resident(const void *a, const void *b)
{
    const struct exp_memory_range *first = a, *second = b;
    return (first->resident < second->resident) - (first->resident > second->resident);
}

static int by_address(const void *a, const void *b)
{
    const struct exp_memory_range *first = a, *second = b;
    return (first->address > second->address) - (first->address < second->address);
}

static void keep_largest_ranges(struct smaps_reading *reading)
{
    if (reading->header.range_count <= EXP_MEMORY_MAX_RANGES)
        return;
    qsort(reading->ranges, reading->header.range_count, sizeof *reading->ranges,
          by_falling_resident);
    reading->header.range_count = EXP_MEMORY_MAX_RANGES;
}

static void list_range(struct smaps_reading *reading, const struct mapping *mapping, uint32_t flags)
{
    if (mapping->resident < SMALLEST_LISTED && !(flags & EXP_RANGE_BREAK))
        return;
    if (reading->header.range_count == sizeof reading->ranges / sizeof *reading->ranges)
        keep_largest_ranges(reading);
    reading->ranges[reading->header.range_count++] = (struct exp_memory_range){
        mapping->start, mapping->end - mapping->start, mapping->resident,
        flags | EXP_RANGE_KNOWS_SHARED,
        (uint32_t)MIN(mapping->shared / EXP_SHARED_PAGE_SIZE, UINT32_MAX)};
}

static bool follows_data_of(const struct scan *scan, enum backing backing)
{
    const struct mapping *below = &scan->previous;
    return below->end == scan->current.start && below->backing == backing &&
           memcmp(below->access, "rw-p", sizeof below->access) == 0;
}

/* Linux 6.13 to 6.18 show guard pages only in pagemap, and before 6.15 only as swapped out. */
static bool starts_with_guard_page(const struct scan *scan)
{
    enum { GUARD_BIT = 58, SWAPPED_BIT = 62 };
    FILE *file = proc_open(scan->subject->pid, "pagemap");
    if (!file)
        return false;
    uint64_t entry;
    bool is_read = page_map_read(file, scan->current.start, &entry, 1);
    fclose(file);
    return is_read &&
           ((entry >> GUARD_BIT & 1) || ((entry >> SWAPPED_BIT & 1) && !scan->current.swapped));
}

/* /proc does not name them. They have a guard: a mapping just below or, from glibc 2.42, pages
 * within (`gu`), so that neighbours merge into one mapping. MAP_STACK shows as `nh`. The unused
 * end of an arena looks like a guard too. */
static bool is_thread_stack(const struct scan *scan, const char *flags)
{
    const struct mapping *below = &scan->previous;
    if (below->end == scan->current.start && below->backing == BACKED_BY_NOTHING &&
        memcmp(below->access, "---p", sizeof below->access) == 0 &&
        below->end - below->start <= LARGEST_GUARD && below->end % ARENA_ALIGNMENT != 0)
        return true;
    return strstr(flags, " nh") && (strstr(flags, " gu") || starts_with_guard_page(scan));
}

static enum exp_memory_part part_of(const struct scan *scan, const char *flags)
{
    static const enum exp_memory_part parts[] = {
        [BACKED_BY_NOTHING] = EXP_MEMORY_ANONYMOUS,
        [BACKED_BY_BREAK] = EXP_MEMORY_BREAK,
        [BACKED_BY_STACK] = EXP_MEMORY_STACKS,
        [BACKED_BY_FILE] = EXP_MEMORY_FILES,
        [BACKED_BY_SHARED_MEMORY] = EXP_MEMORY_SHARED,
        [BACKED_BY_OUR_LIBRARY] = EXP_MEMORY_PROFILER,
        [BACKED_BY_EXPERIMENT] = EXP_MEMORY_PROFILER,
    };
    if (scan->current.backing == BACKED_BY_NOTHING) {
        if (mapping_is_marked(&scan->current) ||
            (follows_data_of(scan, BACKED_BY_OUR_LIBRARY) &&
             scan->current.end - scan->current.start <= LARGEST_OWN_DATA))
            return EXP_MEMORY_PROFILER;
        if (is_thread_stack(scan, flags))
            return EXP_MEMORY_STACKS;
    }
    return parts[scan->current.backing];
}

static void count_mapping(struct scan *scan)
{
    enum exp_memory_part part = scan->part;
    scan->reading->header.swapped += scan->current.swapped;
    scan->reading->header.resident[part] += scan->current.resident;
    if (part == EXP_MEMORY_BREAK)
        list_range(scan->reading, &scan->current, EXP_RANGE_BREAK);
    else if (part == EXP_MEMORY_ANONYMOUS)
        list_range(scan->reading, &scan->current,
                   follows_data_of(scan, BACKED_BY_FILE) ? EXP_RANGE_AFTER_FILE : 0);
}

/* The kernel lists a mapping again if it has grown, or joined others, between two reads. */
static void move_on_to(struct scan *scan, uint64_t start)
{
    if (start >= scan->current.end) {
        if (scan->current.end)
            count_mapping(scan);
        scan->previous = scan->current;
    } else if (start != scan->current.start) {
        scan->is_torn = true;
    }
}

static void take_mapping(void *context, const struct mapping *mapping)
{
    struct scan *scan = context;
    move_on_to(scan, mapping->start);
    scan->current = *mapping;
    scan->part = part_of(scan, mapping->flags);
}

bool smaps_parse(FILE *listing, const struct smaps_subject *subject, struct smaps_reading *reading)
{
    reading->header = (struct exp_reading_header){0};
    struct scan scan = {.subject = subject, .reading = reading};
    bool is_whole = listing_each(listing, subject, take_mapping, &scan);
    move_on_to(&scan, UINT64_MAX);
    keep_largest_ranges(reading);
    qsort(reading->ranges, reading->header.range_count, sizeof *reading->ranges, by_address);
    return is_whole && !scan.is_torn;
}

bool smaps_read(const struct smaps_subject *subject, struct smaps_reading *reading)
{
    uint64_t peak = proc_status(subject->pid).peak_resident;
    FILE *file = proc_open(subject->pid, "smaps");
    if (!file)
        return false;
    /* When a process dies the listing just ends; if it can be begun again, it was whole. */
    bool is_whole =
        smaps_parse(file, subject, reading) && fseek(file, 0, SEEK_SET) == 0 && fgetc(file) != EOF;
    fclose(file);
    reading->header.peak_resident = peak;
    return is_whole;
}

uint64_t smaps_glance(uint32_t pid)
{
    FILE *file = proc_open(pid, "statm");
    if (!file)
        return 0;
    char line[256];
    const char *resident = fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    fclose(file);
    return resident ? strtoull(resident, NULL, 10) * (uint64_t)getpagesize() : 0;
}
