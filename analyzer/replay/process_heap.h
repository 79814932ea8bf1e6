/* Inside the replay: one process's live blocks, and the counting rules for its packets. */
#pragma once

#include "analyzer/model/model.h"

struct process_heap;

/* `process` is in model->processes already. Times in the model count from `start_time`. */
struct process_heap *process_heap_create(struct model *model, uint32_t process,
                                         struct exp_process *source, uint64_t start_time);
void process_heap_apply(struct process_heap *heap, const Heap_packet *packets, size_t count);
/* Whatever is live leaves the sum, as leaked or as dropped. Destroys the heap. */
void process_heap_end(struct process_heap *heap, uint64_t time, enum model_change change);

struct live_block {
    uint64_t address, size;
    struct amount amount; /* weighted if sampled */
    uint32_t site;
    bool hidden; /* by the selection */
};

/* Every live block or mapping of a kind, in no order. */
void process_heap_each_block(struct process_heap *heap, enum exp_kind kind,
                             void (*visit)(void *context, const struct live_block *block),
                             void *context);
