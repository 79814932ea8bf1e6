/* Inside the replay: one process's live blocks, and the counting rules for its packets. heap_end.h
 * destroys it. */
#pragma once

#include "analyzer/replay/heap_books.h"

/* `process` is in model->processes already. Times in the model count from `start_time`. */
struct process_heap *process_heap_create(struct model *model, uint32_t process,
                                         struct exp_process *source, uint64_t start_time);
void process_heap_apply(struct process_heap *heap, const Heap_packet *packets, size_t count);
/* For the packet of a descendant to which the block has passed. */
void process_heap_release_by_heir(struct process_heap *heap, const Heap_packet *packet,
                                  bool is_last_copy);

/* Of malloc blocks with this stack id. `time` is that of one of them. */
uint32_t process_heap_origin(struct process_heap *heap, uint64_t stack, uint64_t time);
/* The block that starts at the address, or the mapping that holds it; false if there is none. */
bool process_heap_find(const struct process_heap *heap, enum exp_kind kind, uint64_t address,
                       struct live_block *found);
