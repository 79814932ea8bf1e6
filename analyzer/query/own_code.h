/* The user's own code, as against that of libraries. The rule is stated in doc/places.md. */
#pragma once

#include "analyzer/query/java_packages.h"

/* Start with `tree` and `patterns` set. */
struct own_code {
    const struct call_tree *tree;
    const struct string_list *patterns; /* --mine, which replaces the rule */
    struct id_map paths;                /* what is known of each, by its address */
    struct java_homes homes;
};

void own_code_deinit(struct own_code *own);

enum ownership {
    NOT_OWN,
    OWN_BY_DEFAULT, /* the main program's, which stands in where a stack has no own frame */
    OWN,
};

enum ownership own_code_of(struct own_code *own, const struct source_frame *frame);
/* The walk from the nearest own frame on; an empty one if there is none. From a script or Java
 * frame on, only such frames count. */
struct frame_walk own_code_nearest(struct own_code *own, struct frame_walk walk);
/* Whether a pattern of --mine names this frame's binary, its file or its Java package. */
bool own_pattern_matches(const char *pattern, const struct source_frame *frame);
