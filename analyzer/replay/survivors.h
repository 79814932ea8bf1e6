/* Inside the replay: takes the garbage out of the trends of a collected heap. doc/verdicts.md
 * states the rule. */
#pragma once

#include "analyzer/replay/heap_books.h"

struct survivors {
    const struct process_heap *heap;
    uint32_t count;     /* of the stretches up to the last collection, that one's included */
    struct id_map rows; /* origin -> 1 + its row in `births` */
    struct births {
        float bytes[MOST_STRETCHES]; /* that are live now, by the stretch that allocated them */
    } * births;
};

bool origin_is_collected(const struct process_heap *heap, const struct origin *origin);

/* As of `time`, on the packet clock. */
struct survivors survivors_find(const struct process_heap *heap, uint64_t time);
void survivors_deinit(struct survivors *survivors);
/* Whether most of the process's allocations may have come after its last collection. */
bool survivors_miss_most_work(const struct survivors *survivors);
/* Leaves only what has survived in the first `count` floors of a collected origin's trend. Gives
 * how many of its live bytes have. */
float survivors_sift(const struct survivors *survivors, uint32_t origin, struct trend *trend);
