#include "libcollector/collect/watch/note_schedule.h"

#include "libcollector/collect/units.h"

#include <sys/param.h>

#define SHORTEST_PERIOD (3 * MILLISECOND)
#define NOTES_PER_AGE 16
#define BUSY_PERIOD SECOND
#define IDLE_PERIOD (4 * SECOND)
#define LOOK_PERIOD (100 * MILLISECOND)
/* Large notes are taken less often in the long run, to spare the disk. */
#define BYTES_PER_SECOND (32 * KIBIBYTE)
/* A process that does this many times its usual work is noted like a young one again, though at no
 * less than a part of its longest period. */
#define SURGE_FACTOR 4
#define SURGE_SPEED_UP 50
#define RATE_MEMORY (4 * SECOND)

static uint64_t period_at(uint64_t age, uint64_t longest)
{
    return MAX(SHORTEST_PERIOD, MIN(age / NOTES_PER_AGE, longest));
}

struct note_schedule note_schedule_start(uint64_t birth)
{
    return (struct note_schedule){.birth = birth,
                                  .spell_start = birth,
                                  .longest_period = BUSY_PERIOD,
                                  .next_look = birth + SHORTEST_PERIOD};
}

static uint64_t new_events(const struct note_schedule *schedule, uint64_t events)
{
    return events - MIN(events, schedule->noted_events);
}

static bool is_surge(const struct note_schedule *schedule, uint64_t now, uint64_t events)
{
    double usual = schedule->event_rate * (double)MAX(now - schedule->noted_time, SECOND);
    return (double)new_events(schedule, events) > SURGE_FACTOR * usual;
}

bool note_schedule_look(struct note_schedule *schedule, uint64_t now, uint64_t events)
{
    now = MAX(now, MAX(schedule->spell_start, schedule->noted_time));
    uint64_t surge_age = schedule->longest_period / SURGE_SPEED_UP * NOTES_PER_AGE;
    if (now - schedule->spell_start > surge_age && is_surge(schedule, now, events))
        schedule->spell_start = now - surge_age;
    /* These ages are those at the previous note, or each period would end just after its look. */
    uint64_t since = MAX(schedule->noted_time, schedule->spell_start);
    uint64_t period = events != schedule->noted_events
                          ? period_at(since - schedule->spell_start, schedule->longest_period)
                          : period_at(since - schedule->birth, IDLE_PERIOD);
    schedule->next_look = now + period_at(now - schedule->spell_start, LOOK_PERIOD);
    return now - schedule->noted_time >= period;
}

void note_schedule_noted(struct note_schedule *schedule, uint64_t now, uint64_t events,
                         uint64_t size, size_t busy_count)
{
    uint64_t elapsed = now - MIN(now, MAX(schedule->noted_time, schedule->birth));
    schedule->event_rate =
        (schedule->event_rate * RATE_MEMORY + (double)new_events(schedule, events)) /
        (double)(RATE_MEMORY + elapsed);
    schedule->is_busy = events != schedule->noted_events;
    schedule->longest_period =
        MAX(BUSY_PERIOD, size * MAX(busy_count, 1) * (SECOND / BYTES_PER_SECOND));
    schedule->noted_time = now;
    schedule->noted_events = events;
}
