/* Inside the replay: what becomes of a process's blocks that nobody frees. */
#pragma once

#include "analyzer/replay/heap_books.h"

/* How the last process that had a block has ended. */
struct ending {
    uint32_t process; /* in the model */
    uint64_t time;
    enum model_change change;
    bool is_unfinished; /* the replay or the recording has ended, and the process has not */
};

/* Gives a class to all malloc blocks that are live now. It counts if they leak. */
void heap_class_all(struct process_heap *heap, enum reach reach);
/* Changes the class of one of those, unless it has been freed since. A lost block also counts at
 * `head_site`. */
void heap_reclass(struct process_heap *heap, uint64_t address, enum reach reach, uint32_t head_site,
                  bool precedes_exit);

/* After its last packet. Its blocks stay, since a descendant may keep them. */
void heap_close(struct process_heap *heap);
/* The block or mapping at this address leaves the sum, as leaked or as dropped. */
void heap_let_go(struct process_heap *heap, enum exp_kind kind, uint64_t address, uint64_t size,
                 const struct ending *ending);
/* So does all that is still live. Destroys the heap. */
void heap_destroy(struct process_heap *heap, const struct ending *ending);
