/* Which readings are taken, and what they cost, in simulated time. */
#include "libcollector/collect/watch/reading_schedule.h"

#include <assert.h>
#include <stdio.h>

#define BIRTH (3600 * SECOND)
/* As measured: 0.3 ms for the mappings, and 40 ns for a page. */
#define COST(size) (3 * MILLISECOND / 10 + (size) / 100)

struct outcome {
    unsigned readings;
    uint64_t cost, highest, longest_gap;
};

static struct outcome run(const char *what, bool is_sampling, uint64_t period, uint64_t length,
                          uint64_t (*size_at)(uint64_t age))
{
    struct reading_pace pace = {period, is_sampling, 0};
    struct reading_schedule schedule = reading_schedule_start(pace, BIRTH);
    struct outcome outcome = {0};
    for (uint64_t now, last = BIRTH; (now = reading_schedule_next(&schedule)) < BIRTH + length;) {
        uint64_t size = size_at(now - BIRTH);
        if (reading_schedule_glance(&schedule, pace, now, size)) {
            reading_schedule_read(&schedule, pace, now, size, COST(size));
            outcome =
                (struct outcome){outcome.readings + 1, outcome.cost + COST(size),
                                 MAX(outcome.highest, size), MAX(outcome.longest_gap, now - last)};
            last = now;
        }
        assert(reading_schedule_next(&schedule) > now);
    }
    printf("%s: %u readings, %.2f%% of the time\n", what, outcome.readings,
           100.0 * (double)outcome.cost / (double)length);
    return outcome;
}

static uint64_t small(uint64_t age)
{
    (void)age;
    return MEBIBYTE;
}

static uint64_t growing(uint64_t age)
{
    return MEBIBYTE + age / 5;
}

/* It has spent its credit by the time that it stays at its top for 150 ms. */
static uint64_t with_plateau(uint64_t age)
{
    return age < 650 * MILLISECOND ? growing(4 * MIN(age, 500 * MILLISECOND)) : MEBIBYTE;
}

static uint64_t with_late_spike(uint64_t age)
{
    return age / (60 * MILLISECOND) == 1000 ? 300 * MEBIBYTE : 50 * MEBIBYTE;
}

int main(void)
{
    assert(run("short", false, SECOND, 50 * MILLISECOND, small).readings >= 5);

    struct outcome exact = run("growing", false, SECOND, 2 * SECOND, growing);
    assert(exact.cost < 2 * SECOND / 60 && exact.highest > growing(2 * SECOND) * 3 / 4);
    struct outcome sampled = run("growing, sampled", true, SECOND, 2 * SECOND, growing);
    assert(sampled.cost < 2 * SECOND / 200 && sampled.longest_gap <= SECOND);

    for (int is_sampling = 0; is_sampling < 2; is_sampling++) {
        assert(run("plateau", is_sampling, SECOND, SECOND, with_plateau).highest >=
               growing(2 * SECOND) * 7 / 8);
        assert(run("late spike", is_sampling, SECOND, 100 * SECOND, with_late_spike).highest ==
               300 * MEBIBYTE);
        assert(run("-S 0.01", is_sampling, 10 * MILLISECOND, SECOND, growing).longest_gap <=
               10 * MILLISECOND);
    }
    return 0;
}
