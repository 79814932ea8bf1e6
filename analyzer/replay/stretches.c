#include "analyzer/replay/stretches.h"

#include "experiments/base/likely.h"

#include <stdlib.h>

/* A process is starting up while one allocation in this many comes by a new stack. */
enum { ALLOCATIONS_PER_NEW_STACK = 100, LEAST_NEW_STACKS = 8, LONGEST_LULL = 4 };

/* Samples go on meeting new stacks for long, so there it cannot be told. */
static bool is_start_up(const struct stretches *stretches, const struct stretch *stretch,
                        bool is_for_overhead)
{
    uint64_t least = MAX(stretches->length / ALLOCATIONS_PER_NEW_STACK,
                         MIN(LEAST_NEW_STACKS, stretches->length / 4 + 1));
    return !stretches->sample_bytes && !stretches->lacks_start_up &&
           stretch->new_origins[is_for_overhead] >= least;
}

static inline void note_floor(struct stretches *stretches, struct stretch *stretch, uint32_t origin,
                              float bytes)
{
    if (likely(bytes == stretches->last_floors[origin]))
        return;
    *MEM_APPEND(stretch->floors, stretch->floor_count) = (struct floor){origin, bytes};
    stretches->last_floors[origin] = bytes;
}

/* Drops those before `first`, and joins each `group` of the others into one. */
static void regroup(struct stretches *stretches, size_t first, size_t group)
{
    size_t origins = stretches->last_floor_count, kept = 0;
    float *floors = mem_zeroed(origins, sizeof *floors), *lows = mem_zeroed(origins, sizeof *lows);
    memset(stretches->last_floors, 0, origins * sizeof *floors);
    for (size_t i = 0; i < stretches->count; i++) {
        struct stretch old = stretches->past[i], *joined = &stretches->past[kept];
        for (const struct floor *floor = old.floors; old.floor_count--; floor++) {
            floors[floor->origin] = floor->bytes;
            lows[floor->origin] = MIN(lows[floor->origin], floor->bytes);
        }
        free(old.floors);
        if (i < first)
            continue;
        if ((i - first) % group == 0) {
            *joined = (struct stretch){.time = old.time, .work = old.work};
            memcpy(lows, floors, origins * sizeof *lows);
        }
        for (size_t j = 0; j < COUNT_OF(old.new_origins); j++)
            joined->new_origins[j] += old.new_origins[j];
        if ((i - first) % group < group - 1)
            continue;
        for (uint32_t origin = 0; origin < origins; origin++)
            note_floor(stretches, joined, origin, lows[origin]);
        kept++;
    }
    stretches->count = kept;
    free(floors);
    free(lows);
}

/* A long start-up would leave a short load after it too few stretches, so it goes first. But each
 * stretch costs a pass over the origins, so their length must keep up with those. */
static void make_room(struct stretches *stretches, size_t origin_count)
{
    size_t start_up = 0, end_of_start_up = 0;
    for (size_t i = 0; i < stretches->count; i++) {
        if (is_start_up(stretches, &stretches->past[i], false)) {
            start_up++;
            end_of_start_up = i + 1;
        }
    }
    if (start_up > stretches->count / 2 && origin_count / MOST_STRETCHES < stretches->length) {
        regroup(stretches, end_of_start_up, 1);
        return;
    }
    stretches->length *= 2;
    regroup(stretches, 0, 2);
}

static uint64_t floor_so_far(const struct origin *origin)
{
    return MIN(origin->lowest, (uint64_t)origin->live.bytes);
}

static void close_present(struct stretches *stretches, struct origin *origins, size_t count)
{
    struct stretch *stretch = &stretches->past[stretches->count++];
    *stretch = stretches->present;
    stretch->new_origins[true] = count - stretches->known_origins;
    for (size_t i = stretches->known_origins; i < count; i++)
        stretch->new_origins[false] += !origins[i].is_overhead && !origins[i].is_familiar;
    while (stretches->last_floor_count < MAX(count, 1))
        (void)MEM_APPEND(stretches->last_floors, stretches->last_floor_count);
    for (uint32_t i = 0; i < count; i++) {
        note_floor(stretches, stretch, i, (float)floor_so_far(&origins[i]));
        origins[i].lowest = (uint64_t)origins[i].live.bytes;
    }
    if (stretches->count == MOST_STRETCHES)
        make_room(stretches, count);
}

static void open_present(struct stretches *stretches, uint64_t time, size_t count)
{
    stretches->present = (struct stretch){.time = time, .work = stretches->next_work};
    stretches->next_work += MIN(stretches->length, UINT64_MAX - stretches->next_work);
    stretches->known_origins = count;
}

/* `from` may move on while a running experiment is followed. */
bool stretches_have_begun(const struct stretches *stretches)
{
    const struct stretch *first = stretches->count ? stretches->past : &stretches->present;
    return stretches->length && first->time >= stretches->from;
}

void stretches_advance(struct stretches *stretches, uint64_t time, struct origin *origins,
                       size_t count)
{
    if (!stretches_have_begun(stretches)) {
        stretches_clear(stretches);
        stretches->next_work = stretches->work - 1;
        stretches->length = time >= stretches->from;
        if (!stretches->length)
            return;
        open_present(stretches, time, count);
        for (size_t i = 0; i < count; i++)
            origins[i].lowest = (uint64_t)origins[i].live.bytes;
        return;
    }
    while (stretches->work > stretches->next_work) {
        close_present(stretches, origins, count);
        open_present(stretches, time, count);
    }
}

void stretches_restart(struct stretches *stretches)
{
    stretches->length = 0;
    stretches->next_work = stretches->work;
}

size_t stretch_at(const struct stretches *stretches, uint64_t work)
{
    if (!stretches->count || work >= stretches->present.work)
        return stretches->count;
    uint64_t first = stretches->past[0].work;
    return MIN((work - MIN(work, first)) / stretches->length, stretches->count - 1);
}

struct work_axis stretches_axis(const struct stretches *stretches, bool is_for_overhead)
{
    struct work_axis axis = {.count = (uint32_t)stretches->count + 1,
                             .sample_bytes = stretches->sample_bytes};
    for (size_t i = 0, lull = 0; i < stretches->count; i++, lull++) {
        axis.times[i] = stretches->past[i].time;
        if (!is_start_up(stretches, &stretches->past[i], is_for_overhead))
            continue;
        /* A start-up has its loops too. */
        for (size_t back = 0; back <= (lull <= LONGEST_LULL + 1 ? lull : 0); back++)
            axis.start_up |= UINT64_C(1) << (i - back);
        lull = 0;
    }
    axis.times[stretches->count] = stretches->present.time;
    return axis;
}

struct trend stretches_trend(const struct stretches *stretches, uint32_t number,
                             const struct origin *origin, size_t next[MOST_STRETCHES])
{
    struct trend trend = {.site = origin->site,
                          .allocs = whole_blocks((uint64_t)origin->allocated),
                          .frees = whole_blocks(origin_frees(origin))};
    float floor = 0;
    for (size_t i = 0; i < stretches->count; i++) {
        const struct stretch *stretch = &stretches->past[i];
        if (next[i] < stretch->floor_count && stretch->floors[next[i]].origin == number)
            floor = stretch->floors[next[i]++].bytes;
        trend.floors[i] = floor;
        trend.freed_until += origin->freed_after > stretch->work;
    }
    trend.floors[stretches->count] = (float)floor_so_far(origin);
    trend.freed_until += origin->freed_after > stretches->present.work;
    return trend;
}

void stretches_clear(struct stretches *stretches)
{
    while (stretches->count)
        free(stretches->past[--stretches->count].floors);
    free(stretches->last_floors);
    stretches->last_floors = NULL;
    stretches->last_floor_count = 0;
}
