#include "libcollector/collect/watch/smaps.h"

#include "experiments/base/memory.h"
#include "libcollector/collect/units.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SMALLEST_LISTED (16 * KIBIBYTE)
#define LARGEST_GUARD (64 * KIBIBYTE)
/* glibc's arenas start on a multiple of this, and the unused end of one looks like a guard. */
#define ARENA_ALIGNMENT (64 * MEBIBYTE)

enum backing {
    BACKED_BY_NOTHING,
    BACKED_BY_BREAK,
    BACKED_BY_STACK,
    BACKED_BY_FILE,
    BACKED_BY_SHARED_MEMORY,
    BACKED_BY_OUR_LIBRARY,
    BACKED_BY_EXPERIMENT,
};

struct mapping {
    uint64_t start, end, resident, swapped;
    char access[4];
    enum backing backing;
    enum exp_memory_part part;
};

struct scan {
    const struct smaps_subject *subject;
    struct smaps_reading *reading;
    struct mapping current, previous;
    bool saw_control, is_torn;
};

static const char *after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

static FILE *open_proc(uint32_t pid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/%s", pid, name);
    return fopen(path, "re");
}

static enum backing backing_of(const struct scan *scan, const char *name, bool is_shared)
{
    if (!*name || after(name, "[anon:"))
        return BACKED_BY_NOTHING;
    if (after(name, "[heap]"))
        return BACKED_BY_BREAK;
    if (after(name, "[stack"))
        return BACKED_BY_STACK;
    if (after(name, scan->subject->experiment))
        return BACKED_BY_EXPERIMENT;
    if (after(name, scan->subject->libraries))
        return BACKED_BY_OUR_LIBRARY;
    if (after(name, "/dev/zero"))
        return is_shared ? BACKED_BY_SHARED_MEMORY : BACKED_BY_NOTHING;
    if (is_shared && (after(name, "/SYSV") || after(name, "/dev/shm/") || after(name, "/memfd:") ||
                      after(name, "[anon_shmem:")))
        return BACKED_BY_SHARED_MEMORY;
    return BACKED_BY_FILE;
}

/* START-END ACCESS OFFSET DEVICE INODE NAME */
static void begin_mapping(struct scan *scan, char *line)
{
    struct mapping *mapping = &scan->current;
    *mapping = (struct mapping){.start = strtoull(line, &line, 16)};
    mapping->end = strtoull(line + (*line == '-'), &line, 16);
    if (strlen(line) <= sizeof mapping->access)
        return;
    memcpy(mapping->access, line + 1, sizeof mapping->access);
    for (int field = 0; field < 4; field++) {
        line += strspn(line, " ");
        line += strcspn(line, " ");
    }
    line += strspn(line, " ");
    mapping->backing = backing_of(scan, line, mapping->access[3] == 's');
    scan->saw_control |= strcmp(line, scan->subject->control) == 0;
}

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
        mapping->start, mapping->end - mapping->start, mapping->resident, flags, 0};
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
    FILE *file = open_proc(scan->subject->pid, "pagemap");
    if (!file)
        return false;
    uint64_t entry, page = scan->current.start / (uint64_t)getpagesize();
    ssize_t size = pread(fileno(file), &entry, sizeof entry, (off_t)(page * sizeof entry));
    fclose(file);
    return size == sizeof entry &&
           ((entry >> GUARD_BIT & 1) || ((entry >> SWAPPED_BIT & 1) && !scan->current.swapped));
}

/* /proc does not name them. They have a guard: a mapping just below or, from glibc 2.42, pages
 * within (`gu`), so that neighbours merge into one mapping. MAP_STACK shows as `nh`. */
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
        /* The collector marks its own mappings with MADV_DONTDUMP and MADV_RANDOM. */
        if ((strstr(flags, " dd") && strstr(flags, " rr")) ||
            follows_data_of(scan, BACKED_BY_OUR_LIBRARY))
            return EXP_MEMORY_PROFILER;
        if (is_thread_stack(scan, flags))
            return EXP_MEMORY_STACKS;
    }
    return parts[scan->current.backing];
}

static void count_mapping(struct scan *scan)
{
    enum exp_memory_part part = scan->current.part;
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

static uint64_t kibibytes(const char *text)
{
    return strtoull(text, NULL, 10) * KIBIBYTE;
}

static void take_line(struct scan *scan, char *line)
{
    const char *value;
    line[strcspn(line, "\n")] = '\0';
    if (*line < 'A' || *line > 'Z') {
        move_on_to(scan, strtoull(line, NULL, 16));
        begin_mapping(scan, line);
    } else if ((value = after(line, "Rss:"))) {
        scan->current.resident = kibibytes(value);
    } else if ((value = after(line, "Swap:"))) {
        scan->current.swapped = kibibytes(value);
    } else if ((value = after(line, "VmFlags:"))) {
        scan->current.part = part_of(scan, value);
    }
}

static uint64_t peak_resident(uint32_t pid)
{
    FILE *file = open_proc(pid, "status");
    if (!file)
        return 0;
    char line[256];
    const char *value = NULL;
    while (!value && fgets(line, sizeof line, file))
        value = after(line, "VmHWM:");
    fclose(file);
    return value ? kibibytes(value) : 0;
}

bool smaps_parse(FILE *listing, const struct smaps_subject *subject, struct smaps_reading *reading)
{
    reading->header = (struct exp_reading_header){0};
    struct scan scan = {.subject = subject, .reading = reading};
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, listing) > 0)
        take_line(&scan, line);
    free(line);
    move_on_to(&scan, UINT64_MAX);
    keep_largest_ranges(reading);
    qsort(reading->ranges, reading->header.range_count, sizeof *reading->ranges, by_address);
    return !ferror(listing) && !scan.is_torn && scan.saw_control;
}

bool smaps_read(const struct smaps_subject *subject, struct smaps_reading *reading)
{
    uint64_t peak = peak_resident(subject->pid);
    FILE *file = open_proc(subject->pid, "smaps");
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
    FILE *file = open_proc(pid, "statm");
    if (!file)
        return 0;
    char line[256];
    const char *resident = fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    fclose(file);
    return resident ? strtoull(resident, NULL, 10) * (uint64_t)getpagesize() : 0;
}

char *smaps_spelling(const char *directory)
{
    char *spelled = mem_zeroed(1, 4 * strlen(directory) + 2), *end = spelled;
    for (; *directory; directory++)
        if (*directory == '\n')
            end = stpcpy(end, "\\012");
        else
            *end++ = *directory;
    stpcpy(end, "/");
    return spelled;
}
