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
    bool hidden;   /* by the selection */
    bool is_early; /* by its --from alone */
};

/* Every live block or mapping of a kind, in no order. */
void process_heap_each_block(struct process_heap *heap, enum exp_kind kind,
                             void (*visit)(void *context, const struct live_block *block),
                             void *context);
/* The site of the mapping that holds the address; false if there is none. */
bool process_heap_find_mapping(const struct process_heap *heap, uint64_t address, uint32_t *site);
/* The set of addresses that were freed without a known block, if the recording lacks no block. */
const struct id_map *process_heap_unknown_frees(const struct process_heap *heap);
/* Of the last packet. */
uint64_t process_heap_last_time(const struct process_heap *heap);

/* Gives a class to all malloc blocks that are live now. It counts if they leak. */
void process_heap_class_all(struct process_heap *heap, enum reach reach);
/* Changes the class of one of those; false if it has been freed since. */
bool process_heap_reclass(struct process_heap *heap, uint64_t address, enum reach reach);
