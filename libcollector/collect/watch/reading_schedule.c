#include "libcollector/collect/watch/reading_schedule.h"

/* A young process is read whenever its age has grown by a quarter, so that a short one has a curve
 * too. */
#define FIRST_AGE (4 * MILLISECOND)
#define AGE_STEP_SHARE 4
#define NOTABLE_CHANGE (4 * MEBIBYTE)
#define NOTABLE_SHARE 8
/* A size has settled once it has stayed within a 64th for a 16th of the process's age. */
#define STEADY_SHARE 64
#define SETTLING_SHARE 16
/* Processor time for extra readings: what a process starts with, and what it can save up. */
#define FIRST_CREDIT MILLISECOND
#define LARGEST_CREDIT (20 * MILLISECOND)
#define LONGEST_PERIOD (UINT64_C(1) << 62)

/* Whoever samples wants the recording to cost next to nothing. */
static const struct {
    uint64_t glance_period, extra_one_in;
} efforts[] = {[false] = {20 * MILLISECOND, 125}, [true] = {50 * MILLISECOND, 500}};

unsigned reading_thinning(uint64_t size, bool is_frugal)
{
    const uint64_t first_step = 4 * MEBIBYTE, step = is_frugal ? 512 * KIBIBYTE : first_step;
    return size < first_step ? 0
                             : (unsigned)MIN(1 + (size - first_step) / step, is_frugal ? 26 : 16);
}

static uint64_t thinned(struct reading_pace pace, uint64_t period)
{
    return MIN(period, LONGEST_PERIOD >> pace.thinning) << pace.thinning;
}

struct reading_schedule reading_schedule_start(struct reading_pace pace, uint64_t birth)
{
    uint64_t first = birth + MIN(FIRST_AGE, pace.period);
    struct reading_schedule schedule = {
        .birth = birth,
        .next_glance = first,
        .next_by_period = first,
        .next_by_age = first,
        .extra = {.one_in = efforts[pace.is_sampling].extra_one_in, .burst = LARGEST_CREDIT},
    };
    allowance_pay(&schedule.extra, birth, LARGEST_CREDIT - FIRST_CREDIT);
    return schedule;
}

uint64_t reading_schedule_next(const struct reading_schedule *schedule)
{
    return MIN(MIN(schedule->next_glance, schedule->next_by_period),
               MAX(schedule->next_by_age, allowed_from(&schedule->extra)));
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return MAX(a, b) - MIN(a, b);
}

bool reading_schedule_glance(struct reading_schedule *schedule, struct reading_pace pace,
                             uint64_t now, uint64_t resident)
{
    schedule->next_glance = now + thinned(pace, efforts[pace.is_sampling].glance_period);
    if (distance(resident, schedule->steady_size) > schedule->steady_size / STEADY_SHARE) {
        schedule->steady_size = resident;
        schedule->steady_since = now;
    }
    bool has_changed = distance(resident, schedule->read_size) >=
                       MAX(NOTABLE_CHANGE, schedule->read_size / NOTABLE_SHARE);
    bool has_settled = now - schedule->steady_since > (now - schedule->birth) / SETTLING_SHARE;
    if (now >= schedule->next_by_period || (has_changed && has_settled))
        return true;
    return (has_changed || now >= schedule->next_by_age) && now >= allowed_from(&schedule->extra);
}

void reading_schedule_read(struct reading_schedule *schedule, struct reading_pace pace,
                           uint64_t now, uint64_t resident, uint64_t cost)
{
    uint64_t age_step = MAX((now - schedule->birth) / AGE_STEP_SHARE, FIRST_AGE);
    schedule->next_by_age = now + thinned(pace, age_step);
    schedule->next_by_period = now + thinned(pace, pace.period);
    schedule->read_size = resident;
    /* A reading that is taken on credit leaves no debt, or the extra ones might never resume. */
    if (now >= allowed_from(&schedule->extra))
        allowance_pay(&schedule->extra, now, cost);
}
