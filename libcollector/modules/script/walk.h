/* An interpreter's frames as its module finds them. Of a deep stack, both ends are kept. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct script_frame {
    const void *function, *position; /* whatever they mean to the module */
    uint64_t key;
    bool is_entry; /* native code called it, so it is the first of a run of the loop */
    bool is_gap;   /* it stands for the frames that are left out */
};

struct script_walk {
    struct script_frame *frames; /* `depth` inner ones, a gap, and a ring of outer ones */
    size_t depth;
    size_t count;       /* of inner ones */
    size_t outer_count; /* of all that went into the ring */
    bool has_gap;
};

/* A stack of more than `depth` frames keeps this many of its outermost ones, as native ones do. */
static inline size_t script_outer_share(size_t depth)
{
    return depth / 4;
}

static inline size_t script_walk_capacity(size_t depth)
{
    return depth + 1 + script_outer_share(depth);
}

static inline bool script_walk_is_full(const struct script_walk *walk)
{
    return walk->count == walk->depth;
}

/* Where the next frame goes once the walk is full. */
struct script_frame *script_walk_next_outer(struct script_walk *walk);

static inline void script_walk_add(struct script_walk *walk, const void *function,
                                   const void *position, bool is_entry)
{
    struct script_frame *frame =
        script_walk_is_full(walk) ? script_walk_next_outer(walk) : &walk->frames[walk->count++];
    /* One by one: a copy of the whole would wait for its narrow members. */
    frame->function = function;
    frame->position = position;
    frame->is_entry = is_entry;
    frame->is_gap = false;
}

/* Says that the walk, which is full, passes over some frames here. */
static inline void script_walk_skip(struct script_walk *walk)
{
    walk->has_gap = true;
    walk->outer_count = 0;
}

/* For a stack that is an array, of which `left` entries are still to be seen: returns how many of
 * the outermost ones are worth seeing. This keeps deep recursion from taking quadratic time. */
static inline size_t script_walk_shorten(struct script_walk *walk, size_t left)
{
    if (!script_walk_is_full(walk) || left <= 2 * walk->depth)
        return left;
    script_walk_skip(walk);
    return 2 * walk->depth;
}

/* Puts all frames in order, innermost first, and returns their count. */
size_t script_walk_finish(struct script_walk *walk);
