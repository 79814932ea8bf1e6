#include "analyzer/replay/stretches.h"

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

static void drop_first(struct stretches *stretches, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(stretches->past[i].floors);
    stretches->count -= count;
    memmove(stretches->past, stretches->past + count, stretches->count * sizeof *stretches->past);
}

static struct stretch joined(struct stretch first, struct stretch second)
{
    size_t kept = 0;
    for (size_t i = 0, j = 0; i < first.floor_count && j < second.floor_count;) {
        struct floor a = first.floors[i], b = second.floors[j];
        if (a.origin == b.origin)
            first.floors[kept++] = (struct floor){a.origin, MIN(a.bytes, b.bytes)};
        i += a.origin <= b.origin;
        j += b.origin <= a.origin;
    }
    free(second.floors);
    first.floor_count = kept;
    for (size_t i = 0; i < COUNT_OF(first.new_origins); i++)
        first.new_origins[i] += second.new_origins[i];
    return first;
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
        drop_first(stretches, end_of_start_up);
        return;
    }
    stretches->count /= 2;
    stretches->length *= 2;
    for (size_t i = 0; i < stretches->count; i++)
        stretches->past[i] = joined(stretches->past[2 * i], stretches->past[2 * i + 1]);
}

static uint64_t floor_so_far(const struct origin *origin)
{
    return MIN(origin->lowest, (uint64_t)origin->live.bytes);
}

static void close_present(struct stretches *stretches, const struct origin *origins, size_t count)
{
    struct stretch *stretch = &stretches->past[stretches->count++];
    *stretch = stretches->present;
    stretch->new_origins[true] = count - stretches->known_origins;
    for (size_t i = stretches->known_origins; i < count; i++)
        stretch->new_origins[false] += !origins[i].is_overhead && !origins[i].is_familiar;
    for (uint32_t i = 0; i < count; i++)
        if (floor_so_far(&origins[i]))
            *MEM_APPEND(stretch->floors, stretch->floor_count) =
                (struct floor){i, (float)floor_so_far(&origins[i])};
    if (stretches->count == MOST_STRETCHES)
        make_room(stretches, count);
}

static void open_present(struct stretches *stretches, uint64_t time, struct origin *origins,
                         size_t count)
{
    stretches->present = (struct stretch){.time = time, .work = stretches->next_work};
    stretches->next_work += MIN(stretches->length, UINT64_MAX - stretches->next_work);
    stretches->known_origins = count;
    for (size_t i = 0; i < count; i++)
        origins[i].lowest = (uint64_t)origins[i].live.bytes;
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
        drop_first(stretches, stretches->count);
        stretches->next_work = stretches->work - 1;
        stretches->length = time >= stretches->from;
        if (stretches->length)
            open_present(stretches, time, origins, count);
        return;
    }
    while (stretches->work > stretches->next_work) {
        close_present(stretches, origins, count);
        open_present(stretches, time, origins, count);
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
    for (size_t i = 0; i < stretches->count; i++) {
        const struct stretch *stretch = &stretches->past[i];
        if (next[i] < stretch->floor_count && stretch->floors[next[i]].origin == number)
            trend.floors[i] = stretch->floors[next[i]++].bytes;
        trend.freed_until += origin->freed_after > stretch->work;
    }
    trend.floors[stretches->count] = (float)floor_so_far(origin);
    trend.freed_until += origin->freed_after > stretches->present.work;
    return trend;
}

void stretches_deinit(struct stretches *stretches)
{
    drop_first(stretches, stretches->count);
}
