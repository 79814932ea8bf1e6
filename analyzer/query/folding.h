/* The place of an allocation: the innermost frame that is no allocator wrapper. The rule is
 * stated in doc/places.md. */
#pragma once

#include "analyzer/model/call_tree.h"

/* Start with `tree` set. The patterns are the shell's, for names without parameters. */
struct folding {
    struct call_tree *tree;
    struct string_list wrappers;     /* --alloc-fn */
    struct string_list not_wrappers; /* --no-alloc-fn */
    struct id_map verdicts;          /* by the address of a name */
    struct id_map inlinings;         /* by frame */
};

void folding_deinit(struct folding *folding);

/* The stack from the frame that holds the place. Seldom needs debug information. */
uint32_t place_stack(struct folding *folding, uint32_t stack);
/* A walk that starts at the place itself, past the wrappers inlined there. */
struct frame_walk place_walk(struct folding *folding, uint32_t stack);
/* Whether it belongs to the standard library of C++, Rust or Java. */
bool frame_is_library(const struct source_frame *frame);
/* Whether all of the stack only starts the program or a thread, even where it has no names. */
bool stack_is_startup(struct call_tree *tree, uint32_t stack);
