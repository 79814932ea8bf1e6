/* Inside the replay: which of a process's blocks each of its children has a copy of. Nothing is
 * copied at a fork, so its cost does not depend on the size of the heap. */
#pragma once

#include "analyzer/replay/heap_books.h"

/* At the moment of a fork. Gives its number. */
uint32_t heap_open_fork(struct process_heap *heap);
/* Its child has ended, and so have all descendants of that. */
void heap_close_fork(struct process_heap *heap, uint32_t fork);
/* The blocks that were live at an open fork, in no order. Mappings that are gone are left out. */
void heap_each_forked(const struct process_heap *heap, uint32_t fork, enum exp_kind kind,
                      live_block_visitor *visit, void *context);
/* Every live block or mapping of a kind, in no order. */
void heap_each_block(const struct process_heap *heap, enum exp_kind kind, live_block_visitor *visit,
                     void *context);

/* For a block that is freed. */
HOT void space_bury(const struct space *space, const struct block *block)
{
    struct process_heap *heap = space->heap;
    if (unlikely(heap->last_open_fork) && space->kind == EXP_KIND_MALLOC &&
        heap->cohorts[block->cohort].forks < heap->last_open_fork)
        *MEM_APPEND(heap->graves, heap->grave_count) = (struct grave){*block, heap->forks};
}
