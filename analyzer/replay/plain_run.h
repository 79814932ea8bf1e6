/* Inside the replay: a quick way through the commonest packets. In a run, one thread allocates by
 * known stacks and frees its own blocks, and nothing is filtered, sampled or listened to. Then the
 * thread's account and both levels change alike, so they are summed up and entered once.
 *
 * It books exactly what space_arrive and space_depart would, and leaves all else to them. */
#pragma once

#include "analyzer/replay/heap_books.h"

struct plain_run_end {
    const Heap_packet *next; /* the first that it has not applied */
    bool has_released;       /* that one is a realloc, and its old block is gone already */
};

/* After heap_find_levels. There is at least one packet. */
struct plain_run_end plain_run_apply(struct process_heap *heap, const Heap_packet *packets,
                                     const Heap_packet *end);
