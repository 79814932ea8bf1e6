/* The frames of a stack that a programmer wants to read. */
#pragma once

#include "analyzer/model/call_tree.h"

/* Ends with `main`, or before the C library's start of a thread. From a script or Java frame on,
 * it gives only such frames. */
struct caller_walk {
    struct frame_walk current; /* from the frame that was given last */
    struct frame_walk rest;
    bool in_script;
};

struct caller_walk callers_from(struct frame_walk walk);
bool callers_next(struct caller_walk *callers, struct source_frame *frame);

/* The first frame of a walk that is not empty. */
struct source_frame frame_at(struct frame_walk walk);
bool frame_is_main(const struct source_frame *frame);

/* Some of the frames of a stack, innermost first. */
struct trail {
    const struct call_tree *tree;
    uint32_t *frames;
    size_t count;
};

/* Whether the stack has those frames in that order, whatever lies between them. */
bool stack_takes_trail(uint32_t stack, const struct trail *trail);
