#include "libcollector/modules/script/walk.h"

#include <string.h>

void script_walk_add_outer(struct script_walk *walk, struct script_frame frame)
{
    size_t ring_size = script_outer_share(walk->depth);
    if (ring_size)
        walk->frames[walk->depth + 1 + walk->outer_count % ring_size] = frame;
    walk->has_gap |= ++walk->outer_count > ring_size;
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
