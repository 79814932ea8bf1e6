/* What keeps a process's blocks from having classes, or its frees from being judged. */
#pragma once

#include "experiments/format/scan.h"

enum gap {
    GAP_NONE,
    /* The recording may lack blocks. */
    GAP_FOREIGN,
    GAP_NO_HEAP,
    GAP_SAMPLED,
    GAP_SIZE_RANGE,
    GAP_PAUSED,
    GAP_LOST_EVENTS,
    GAP_UNSEEN_ALLOCATOR,
    GAP_JVM,
    GAP_DAMAGED_EXPERIMENT,
    /* Frees alone. */
    GAP_NO_TRACE,
    /* Classes alone. */
    GAP_ATTACHED,
    GAP_SCAN_OFF,
    GAP_STOPPED,
    GAP_RUNNING,
    GAP_WINDOW, /* it ends before the first snapshot */
    GAP_KILLED,
    GAP_EXEC,
    GAP_SHORT_LIVED,
    GAP_UNANSWERED,
    GAP_REFUSED, /* the header says why */
    GAP_DAMAGED_SNAPSHOT,
    GAP_HERITAGE,
    GAP_TOO_MANY,
    GAP_COUNT
};

/* What has come of a process's pointer snapshots. */
struct process_scan {
    bool has_classes;
    enum gap gap;                  /* why it has none, or only those of an earlier moment */
    struct exp_scan_header header; /* of the snapshot that gave them */
    uint64_t time;                 /* of that snapshot, in the model */
    struct exp_scan_header refusal;
    bool is_cleared; /* new blocks were, so no old pointer in them hides a loss */
    bool has_unknown_allocator;
    bool has_low_doubts; /* a possibly lost block has an address that a 32-bit number can equal */
    uint64_t leaked_blocks; /* of malloc memory, with a class or without */
};
