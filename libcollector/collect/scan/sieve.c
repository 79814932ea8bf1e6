#include "libcollector/collect/scan/sieve.h"

#include "experiments/base/memory.h"
#include "libcollector/collect/proc/page_map.h"
#include "libcollector/collect/proc/status.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A piece stays in the processor's cache between the copy and the search. */
enum { PIECE_SIZE = 128 * 1024, PAGES_AT_ONCE = 8192 };
enum { MEMO_SLOTS = 1024, MEMO_SHIFT = 22 };

/* Neighbouring regions as one, or the gap between two such. */
struct zone {
    uint64_t start, size;
    bool is_mapped;
};

struct sieve {
    struct scan_subject *subject;
    struct exp_scan_writer *writer;
    struct zone *zones; /* they cover all addresses */
    size_t zone_count;
    uint64_t lowest, width; /* of all that is mapped */
    struct zone memo[MEMO_SLOTS];
    FILE *page_map;
    uint64_t pages[PAGES_AT_ONCE];
    uint64_t words[PIECE_SIZE / sizeof(uint64_t)];
    uint16_t positions[PIECE_SIZE / sizeof(uint64_t)];
};

void sieve_loose(struct exp_scan_layout *layout)
{
    size_t kept = 0;
    for (size_t i = 0; i < layout->loose_count; i++)
        if (exp_scan_region_at(layout, layout->loose[i].value))
            layout->loose[kept++] = layout->loose[i];
    layout->loose_count = kept;
}

static void list_zones(struct sieve *sieve, const struct exp_scan_layout *layout)
{
    uint64_t end = 0;
    for (size_t i = 0; i < layout->region_count; i++) {
        const struct exp_scan_region *region = &layout->regions[i];
        if (region->start != end || !i) {
            *MEM_APPEND(sieve->zones, sieve->zone_count) =
                (struct zone){end, region->start - end, false};
            *MEM_APPEND(sieve->zones, sieve->zone_count) = (struct zone){region->start, 0, true};
        }
        sieve->zones[sieve->zone_count - 1].size += region->size;
        end = region->start + region->size;
    }
    sieve->lowest = layout->region_count ? layout->regions[0].start : 0;
    sieve->width = end - sieve->lowest;
}

static __attribute__((noinline)) struct zone zone_at(const struct sieve *sieve, uint64_t value)
{
    size_t low = 0;
    for (size_t high = sieve->zone_count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        *(sieve->zones[middle].start <= value ? &low : &high) = middle;
    }
    return sieve->zones[low];
}

/* Two passes without a branch on the data, which nobody could predict. */
static void sift_piece(struct sieve *sieve, uint64_t address, size_t word_count)
{
    const uint64_t *words = sieve->words, lowest = sieve->lowest, width = sieve->width;
    uint16_t *positions = sieve->positions;
    size_t candidates = 0, count = 0;
    for (size_t i = 0; i < word_count; i++) {
        positions[candidates] = (uint16_t)i;
        candidates += words[i] - lowest < width;
    }
    for (size_t i = 0; i < candidates; i++) {
        uint64_t value = words[positions[i]];
        struct zone *known = &sieve->memo[(value >> MEMO_SHIFT) % MEMO_SLOTS];
        if (unlikely(value - known->start >= known->size))
            *known = zone_at(sieve, value);
        positions[count] = positions[i];
        count += known->is_mapped;
    }
    exp_scan_write_pointers(sieve->writer, address, words, positions, count);
}

static bool sift_span(struct sieve *sieve, uint64_t address, uint64_t end)
{
    while (address < end) {
        size_t size =
            subject_read(sieve->subject, address, sieve->words, MIN(end - address, PIECE_SIZE));
        /* A device's memory and a guard page hold no pointers. */
        if (!size && errno != EFAULT)
            return subject_fail(sieve->subject, EXP_SCAN_UNREADABLE, errno);
        sift_piece(sieve, address, size / sizeof *sieve->words);
        address = size ? address + size : exp_page_floor(address) + EXP_PAGE_SIZE;
    }
    return true;
}

static bool is_wanted(uint64_t page, enum exp_scan_reading reading)
{
    return page_was_touched(page) && (reading == EXP_READ_PRESENT || !page_is_shared(page));
}

/* Where the kernel does not say which pages were touched, all are read. */
static bool sift_pages(struct sieve *sieve, uint64_t start, uint64_t end,
                       enum exp_scan_reading reading)
{
    uint64_t first = exp_page_floor(start);
    size_t count = (exp_page_ceiling(end) - first) / EXP_PAGE_SIZE;
    if (!page_map_read(sieve->page_map, first, sieve->pages, count))
        return sift_span(sieve, start, end);
    for (size_t page = 0; page < count; page++) {
        size_t from = page;
        while (page < count && is_wanted(sieve->pages[page], reading))
            page++;
        if (from < page && !sift_span(sieve, MAX(start, first + from * EXP_PAGE_SIZE),
                                      MIN(end, first + page * EXP_PAGE_SIZE)))
            return false;
    }
    return true;
}

static bool sift_region(struct sieve *sieve, const struct exp_scan_region *region)
{
    uint64_t start = roundup(region->start, sizeof(uint64_t));
    uint64_t end = (region->start + region->size) & -sizeof(uint64_t);
    for (uint64_t next; region->reading != EXP_READ_NOTHING && start < end; start = next) {
        next = MIN(end, exp_page_floor(start) + PAGES_AT_ONCE * EXP_PAGE_SIZE);
        if (!sift_pages(sieve, start, next, region->reading) || !subject_is_waiting(sieve->subject))
            return false;
        if (exp_scan_writer_error(sieve->writer))
            return subject_fail(sieve->subject, EXP_SCAN_NOT_WRITTEN,
                                exp_scan_writer_error(sieve->writer));
    }
    return true;
}

bool sieve_memory(struct scan_subject *subject, const struct exp_scan_layout *layout,
                  struct exp_scan_writer *writer)
{
    struct sieve *sieve = mem_zeroed(1, sizeof *sieve);
    sieve->subject = subject;
    sieve->writer = writer;
    sieve->page_map = proc_open(subject->paths.pid, "pagemap");
    list_zones(sieve, layout);
    bool is_read = true;
    for (size_t i = 0; is_read && i < layout->region_count; i++)
        is_read = sift_region(sieve, &layout->regions[i]);
    if (sieve->page_map)
        fclose(sieve->page_map);
    free(sieve->zones);
    free(sieve);
    return is_read;
}
