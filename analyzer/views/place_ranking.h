/* Sites added up by place. Lines are looked up only in functions that can hold a top place. */
#pragma once

#include "analyzer/views/report.h"

struct place {
    struct source_frame frame;
    struct figures figures;
    struct trend trend;
    struct frame_walk callers; /* of its largest stack */
    uint64_t largest_stack;    /* that stack's part of the metric */
};

struct place_ranking;

struct place_ranking *place_ranking_create(struct report *report);
/* Of some sites, with figures of the caller's choice. */
struct place_ranking *place_ranking_of(struct report *report, const struct row *rows, size_t count);
void place_ranking_destroy(struct place_ranking *ranking);

/* The top `limit` places (0: all) whose metric is not 0, for the caller to free. */
struct place *place_ranking_top(struct place_ranking *ranking, enum metric metric, size_t limit,
                                size_t *count);
/* The same by leaked bytes, but the last give way to places that are growing, so that a young
 * leak is not hidden by large caches. */
struct place *place_ranking_leaks(struct place_ranking *ranking, size_t limit, size_t *count);

/* `mostly from a < b`, or "", in about `width` columns. The caller frees it. */
char *place_callers(const struct place *place, enum metric metric, size_t width);
