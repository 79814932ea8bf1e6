/* Inside the replay: lays one process's pointer snapshots over its live blocks, and gives those
 * their classes. */
#pragma once

#include "analyzer/replay/process_heap.h"
#include "analyzer/replay/statistics.h"

/* Where a process's live blocks are. */
struct replayed_heap {
    uint32_t process; /* in the model */
    struct exp_process *source;
    struct process_heap *heap;
    struct statistics *statistics; /* stand in for the heap, unless NULL */
};

/* The blocks of which a forked child has copies. */
struct heritage {
    struct mapped_block *blocks;
    size_t count;
    bool is_known;
};

struct classifier;

/* Takes the heritage's blocks. */
struct classifier *classifier_create(struct model *model, const struct replayed_heap *heap,
                                     struct heritage *heritage);

/* For these three, the packets up to their time must have been replayed. They do nothing if later
 * ones have been too. */
void classifier_bequeath(struct classifier *classifier, uint64_t time, struct heritage *heritage);
/* Only tells the listeners. */
void classifier_show_baseline(struct classifier *classifier, const struct exp_scan *scan);
/* Replaces the classes of an earlier snapshot. */
void classifier_classify(struct classifier *classifier, const struct exp_scan *scan);

void classifier_warn_of_damage(struct classifier *classifier, const struct exp_error *error);
/* Before the blocks leave. Those that were freed since the snapshot have no class. Destroys it. */
struct process_scan *classifier_end(struct classifier *classifier, enum model_change change);
