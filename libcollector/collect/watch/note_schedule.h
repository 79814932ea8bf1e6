/* When to look at a process's live statistics, and which looks become notes of its levels. A look
 * at its totals is cheap; a note reads all its places. It knows no clock and no file. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct note_schedule {
    uint64_t birth;
    uint64_t spell_start; /* its birth, or about when it last became much busier */
    uint64_t longest_period;
    uint64_t next_look;
    uint64_t noted_time, noted_events;
    double event_rate; /* per nanosecond, over the last few seconds */
    bool is_busy;      /* its latest note had changes */
};

struct note_schedule note_schedule_start(uint64_t birth);

/* Takes in a look, plans the next, and tells whether to take a note now. `events` is a count that
 * rises whenever the statistics change. */
bool note_schedule_look(struct note_schedule *schedule, uint64_t now, uint64_t events);

/* After a note of `size` bytes, while `busy_count` processes share the disk. */
void note_schedule_noted(struct note_schedule *schedule, uint64_t now, uint64_t events,
                         uint64_t size, size_t busy_count);
