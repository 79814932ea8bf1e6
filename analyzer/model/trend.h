/* How the live bytes of a site went during its process's life. */
#pragma once

#include "analyzer/model/account.h"

#include <stddef.h>

#define TREND_POINTS 12
#define MAX_CHECKPOINTS (2 * TREND_POINTS)

/* Trends add up, over processes and over the sites of a place. */
struct trend {
    float levels[TREND_POINTS]; /* after each twelfth of the time in which the process was busy */
    float rate;                 /* bytes a second, in the last third; 0 if that was too short */
};

void trend_add(struct trend *sum, const struct trend *trend);

/* A site within one process. */
struct origin {
    uint64_t live; /* bytes */
    uint32_t site;
    uint32_t hidden; /* by a filter on stacks */
};

struct checkpoint {
    uint64_t time;
    float *levels; /* of the origins that there were */
    size_t count;
};

/* The levels at the first event of each interval. Intervals double when they run out, and those
 * without events take no room. Starts zeroed. */
struct checkpoints {
    uint64_t next_time, interval;
    struct checkpoint items[MAX_CHECKPOINTS];
    size_t count;
};

/* Before an event whose time has reached `next_time`. */
void checkpoints_take(struct checkpoints *checkpoints, uint64_t time, const struct origin *origins,
                      size_t count);
/* `last_time` is that of the last event. */
struct trend checkpoints_trend(const struct checkpoints *checkpoints, size_t origin, uint64_t live,
                               uint64_t last_time);
void checkpoints_deinit(struct checkpoints *checkpoints);
