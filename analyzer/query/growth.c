#include "analyzer/query/growth.h"

#include <math.h>
#include <sys/param.h>

/* A step below this share of the mean pace does not count. */
#define SMALLEST_STEP 0.25
/* Vectors and hash tables grow by half or more at a time. */
#define LEAST_DOUBLING 1.4
/* The rise must be this many times its standard error under sampling, and the deepest fall. */
#define STANDARD_ERRORS 3.5
#define DEEPEST_FALLS 2.5

enum { LEAST_JUDGED_STEPS = 3, SHORT_SHARE = 8, IDLE_SLOWNESS = 4 };

struct staircase {
    float stayed[MOST_STRETCHES];
    uint32_t first, last;           /* the stretches that are judged */
    double rise;                    /* between those */
    uint32_t steps[MOST_STRETCHES]; /* the stretches that lie above the one before */
    uint32_t count, judged_count;
    uint32_t widest_gap;
    double deepest_fall;
};

static struct staircase staircase_of(const struct trend *trend, const struct work_axis *axis)
{
    struct staircase stairs = {.first = first_judged_stretch(axis->count), .last = axis->count - 1};
    trend_stayed(trend->floors, axis->count, stairs.stayed);
    for (uint32_t i = stairs.first + 1; i <= stairs.last; i++) {
        stairs.rise += work_axis_step(axis, stairs.stayed, i);
        stairs.deepest_fall = MAX(stairs.deepest_fall, trend->floors[i - 1] - stairs.stayed[i - 1]);
    }
    double pace = stairs.rise / MAX(1, stairs.last - stairs.first);
    for (uint32_t i = 1; i <= stairs.last; i++) {
        double step = work_axis_step(axis, stairs.stayed, i);
        if (step <= pace * SMALLEST_STEP)
            continue;
        if (stairs.count)
            stairs.widest_gap = MAX(stairs.widest_gap, i - stairs.steps[stairs.count - 1]);
        stairs.steps[stairs.count++] = i;
        stairs.judged_count += i > stairs.first;
    }
    return stairs;
}

/* A level of N bytes has a variance of N times its grain: the mean between samples or, in a pool
 * that wavers, the size of a block. What was there before adds to it only if it was replaced. */
static double standard_error(const struct staircase *stairs, const struct trend *trend,
                             const struct work_axis *axis, uint32_t from)
{
    double level = stairs->stayed[stairs->last], grain = (double)axis->sample_bytes;
    bool turns_over = trend->freed_until > stairs->first;
    if (turns_over && stairs->deepest_fall > 0 && trend->allocs > trend->frees)
        grain = MAX(grain, level / (double)(trend->allocs - trend->frees));
    return sqrt(grain * (turns_over ? level + stairs->stayed[from] : level - stairs->stayed[from]));
}

/* The stretch from which its judged steps rise. */
static uint32_t foot_of(const struct staircase *stairs)
{
    return MAX(stairs->steps[0] - 1, stairs->first);
}

static uint32_t middle_of(const struct staircase *stairs)
{
    return (foot_of(stairs) + stairs->steps[stairs->count - 1]) / 2;
}

static double rise_since(const struct staircase *stairs, uint32_t stretch)
{
    return stairs->stayed[stairs->last] - stairs->stayed[stretch];
}

/* Its second half is held to the error too, or a real warm-up would vouch for the noise after it.
 */
static bool is_no_accident(const struct staircase *stairs, const struct trend *trend,
                           const struct work_axis *axis)
{
    return stairs->rise >= LEAST_RISE && stairs->count >= LEAST_STEPS &&
           stairs->rise > DEEPEST_FALLS * stairs->deepest_fall &&
           stairs->rise >= STANDARD_ERRORS * standard_error(stairs, trend, axis, stairs->first) &&
           rise_since(stairs, middle_of(stairs)) >=
               STANDARD_ERRORS / 2 * standard_error(stairs, trend, axis, middle_of(stairs));
}

static bool slows_down(const struct staircase *stairs)
{
    return rise_since(stairs, middle_of(stairs)) < rise_since(stairs, foot_of(stairs)) / 3;
}

static uint64_t time_between(const struct work_axis *axis, uint32_t from, uint32_t to)
{
    return axis->times[to] - MIN(axis->times[from], axis->times[to]);
}

/* The time of the last step is left out: the load may have stopped during it. */
static uint64_t duration_of(const struct staircase *stairs, const struct work_axis *axis)
{
    return time_between(axis, stairs->steps[0] - 1, stairs->steps[stairs->count - 1] - 1);
}

/* It rose under a load that lasted, and the process has worked much more slowly since. */
static bool has_load_stopped(const struct staircase *stairs, const struct work_axis *axis)
{
    uint32_t end = stairs->steps[stairs->count - 1];
    double busy = (double)duration_of(stairs, axis) / (end - stairs->steps[0]);
    double idle = (double)time_between(axis, end, stairs->last) / MAX(1, stairs->last - end);
    return duration_of(stairs, axis) >= SHORTEST_LOAD && idle >= IDLE_SLOWNESS * busy;
}

/* A leak stops when the load does. A full cache goes on freeing, and a filling one slows down. */
static bool keeps_pace(const struct staircase *stairs, const struct trend *trend,
                       const struct work_axis *axis)
{
    uint32_t end = stairs->steps[stairs->count - 1], span = end - stairs->steps[0] + 1;
    uint32_t short_while = stairs->last / SHORT_SHARE, pause = MAX(short_while, stairs->widest_gap);
    return stairs->judged_count >= LEAST_JUDGED_STEPS && span >= short_while &&
           !slows_down(stairs) && trend->freed_until <= end + pause + 1 &&
           stairs->last - end <= span / 2 &&
           (stairs->last - end <= pause || has_load_stopped(stairs, axis));
}

/* Such steps lie ever further apart, so it grows as long as the next is not overdue. */
static bool keeps_doubling(const struct staircase *stairs)
{
    const uint32_t *end = stairs->steps + stairs->count;
    for (const uint32_t *step = end - LEAST_STEPS; step < end; step++)
        if (stairs->stayed[*step] < LEAST_DOUBLING * stairs->stayed[*step - 1])
            return false;
    return stairs->last - end[-1] <= 2 * (end[-1] - end[-2] + 1) &&
           end[-1] - end[-LEAST_STEPS] >= stairs->last / 4;
}

struct growth growth_of(const struct trend *trend, const struct work_axis *axis)
{
    struct staircase stairs = staircase_of(trend, axis);
    if (!is_no_accident(&stairs, trend, axis) ||
        !(keeps_pace(&stairs, trend, axis) || keeps_doubling(&stairs)))
        return (struct growth){0};
    uint32_t foot = foot_of(&stairs), end = stairs.steps[stairs.count - 1] - 1;
    uint64_t to = axis->times[end];
    return (struct growth){.rise = stairs.rise,
                           .timed_rise = MAX(0, stairs.stayed[end] - stairs.stayed[foot]),
                           .from = MIN(axis->times[foot], to),
                           .to = to,
                           .duration = duration_of(&stairs, axis)};
}
