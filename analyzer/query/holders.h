/* Who holds the blocks that are not lost: a listener that goes through each pointer snapshot. */
#pragma once

#include "analyzer/query/hold_paths.h"

enum holder_kind {
    HOLDER_SHARED,
    HOLDER_GLOBAL,
    HOLDER_STACK,
    HOLDER_THREAD_LOCAL,
    HOLDER_MAPPING,
    HOLDER_OTHER,
};

/* It retains the blocks that nothing else leads to. */
struct holder {
    enum holder_kind kind;
    const char *name;
    const char *object; /* of a global, or NULL */
    uint32_t site;      /* of a mapping */
    uint64_t bytes, blocks;
    int64_t growth; /* in bytes, since the baseline */
};

struct holders {
    struct findings *found;
    struct holder *items; /* the first is what several share */
    size_t count;
    bool has_baseline;
    struct hold_paths paths;

    struct string_set keys;
    struct id_map with_baseline; /* processes */
};

/* Before the replay. The subjects choose the paths. */
struct holders *holders_create(struct findings *found, const struct string_list *subjects);
void holders_destroy(void *holders);

/* The indexes of those that hold something or have shrunk, for the caller to free: by growth if
 * there is a baseline, and else by bytes. */
uint32_t *holders_ranked(const struct holders *holders, size_t *count);
