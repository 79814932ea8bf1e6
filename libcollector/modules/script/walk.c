#include "libcollector/modules/script/walk.h"

#include <string.h>

struct script_frame *script_walk_next_outer(struct script_walk *walk)
{
    size_t ring_size = script_outer_share(walk->depth);
    /* Without a ring, the place of the gap will do. */
    size_t index = ring_size ? 1 + walk->outer_count % ring_size : 0;
    walk->has_gap |= ++walk->outer_count > ring_size;
    return &walk->frames[walk->depth + index];
}

static void reverse(struct script_frame *first, struct script_frame *end)
{
    for (; first + 1 < end; first++, end--) {
        struct script_frame held = *first;
        *first = end[-1];
        end[-1] = held;
    }
}

size_t script_walk_finish(struct script_walk *walk)
{
    if (!walk->has_gap && !walk->outer_count)
        return walk->count;
    struct script_frame *gap = walk->frames + walk->depth, *ring = gap + 1;
    size_t ring_size = script_outer_share(walk->depth);
    size_t kept = walk->outer_count < ring_size ? walk->outer_count : ring_size;
    if (!walk->has_gap) {
        memmove(gap, ring, kept * sizeof *ring);
        return walk->depth + kept;
    }
    size_t innermost = kept ? walk->outer_count % kept : 0;
    reverse(ring, ring + innermost);
    reverse(ring + innermost, ring + kept);
    reverse(ring, ring + kept);
    *gap = (struct script_frame){.is_gap = true};
    return walk->depth + 1 + kept;
}
