/* How many notes and readings are taken, in simulated time. */
#include "libcollector/collect/watch/note_schedule.h"

#include "experiments/edit/levels_file.h"
#include "experiments/format/memory_reading.h"
#include "libcollector/collect/watch/reading_schedule.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#define HOUR (3600 * SECOND)

static struct note_schedule schedule;
static uint64_t now, events;

static void start(void)
{
    now = HOUR;
    events = 1000;
    schedule = note_schedule_start(now);
}

/* Returns the notes of a stretch with one event in each `spacing`, or none if that is 0. */
static unsigned run(const char *what, uint64_t length, uint64_t spacing, uint64_t note_size)
{
    unsigned notes = 0;
    for (uint64_t end = now + length; schedule.next_look <= end;) {
        events += spacing ? schedule.next_look / spacing - now / spacing : 0;
        now = schedule.next_look;
        if (note_schedule_look(&schedule, now, events)) {
            note_schedule_noted(&schedule, now, events, note_size, 1);
            notes++;
        }
    }
    printf("%s: %u notes\n", what, notes);
    return notes;
}

static void check_notes(void)
{
    start();
    assert(run("a run of 0.3 s", 300 * MILLISECOND, 1000, 1000) >= 40);
    assert(run("an idle hour", HOUR, 0, 64) < 1100);
    assert(run("a load of 3 s", 3 * SECOND, 1000, 1000) >= 30);
    unsigned steady = run("a busy hour", HOUR, 1000, 1000);
    assert(steady > 3000 && steady < 3700);
    assert(run("an hour of trickle", HOUR, 700 * MILLISECOND, 1000) < 3700);
    assert(run("a load of 3 s on top", 3 * SECOND, MILLISECOND, 1000) >= 30);
    start();
    assert(run("a first hour of large notes", HOUR, 1000, MEBIBYTE) < 300);
}

/* The largest readings, 1,000 times a second at first: far more than their allowance lets pass. */
static void check_month_of_readings(void)
{
    uint64_t size = 0;
    for (uint64_t time = 0; time < HOUR * 24 * 30;
         time += MILLISECOND << reading_thinning(size, true))
        size += sizeof(struct exp_reading_header) +
                EXP_MEMORY_MAX_RANGES * sizeof(struct exp_memory_range) + 8;
    printf("a month of readings: %" PRIu64 " bytes\n", size);
    assert(size + LEVELS_ROOM < 45000000);
}

int main(void)
{
    check_notes();
    check_month_of_readings();
    return 0;
}
