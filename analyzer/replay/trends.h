/* Inside the replay: gives the model the trends that a verdict on a process could need. */
#pragma once

#include "analyzer/replay/heap_books.h"

/* As they stand at `time`, on the packet clock. */
void heap_publish_trends(const struct process_heap *heap, uint64_t time);

/* What the ended processes have left in a model, so that the trends of running ones, and the marks
 * that these leave on the sites, can be taken back. Starts zeroed. */
struct trend_checkpoint {
    bool is_set;
    size_t trend_count, site_count;
    struct site_marks {
        bool rose_gradually, rose_late, lacks_history, is_uncollected, lacks_collections;
    } * marks;
};

void trend_checkpoint_set(struct trend_checkpoint *checkpoint, const struct model *model);
/* Also unsets it, if it is set. */
void trend_checkpoint_restore(struct trend_checkpoint *checkpoint, struct model *model);
