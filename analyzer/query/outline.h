/* Stacks as the programmer reads them: runs of numbered lines, with inlined calls as frames, and
 * one of them the place. Every query counts from this, and so they agree. */
#pragma once

#include "analyzer/query/folding.h"
#include "analyzer/query/own_code.h"

/* What figures can be added up by. */
enum grain {
    BY_NAME,
    BY_FUNCTION,    /* a name in one binary or script, or in the file of a static function */
    BY_LINE,        /* of a function, wherever it was inlined or instantiated: a place */
    BY_SOURCE_LINE, /* of a file, whichever functions stand on it */
    GRAIN_COUNT,
};

struct outline_line {
    struct source_frame frame;
    uint32_t numbers[GRAIN_COUNT]; /* each counts from 0 without gaps */
};

/* What moves a place outward. The strings outlast every outline. */
struct place_rules {
    struct string_list wrappers;     /* --alloc-fn */
    struct string_list not_wrappers; /* --no-alloc-fn */
    struct string_list mine;         /* --mine */
};

struct outline {
    struct call_tree *tree;
    const struct place_rules *rules;
    struct folding folding;
    struct own_code own;
    struct outline_line *lines;
    size_t line_count;
    struct string_set keys[GRAIN_COUNT]; /* those of BY_NAME are the names */
    struct id_map first_lines; /* frame -> 1 + the first of its lines, which follow each other */
    struct id_map machinery;   /* by the address of a script's path: 1 + whether it is */
    uint32_t *path;
    size_t path_room;
};

/* A stack's indexes in `lines`, innermost first. Before `place` lie the wrappers, and from `end` on
 * what runs before main. */
struct path {
    const uint32_t *lines;
    size_t place, end, length;
    bool has_script;
};

void outline_init(struct outline *outline, struct call_tree *tree, const struct place_rules *rules);
void outline_deinit(struct outline *outline);

/* A walk that starts at the stack's place. */
struct frame_walk outline_walk(struct outline *outline, uint32_t stack);
/* The line of that place; valid until more lines are looked up. */
const struct outline_line *outline_place(struct outline *outline, uint32_t stack);
/* Valid until the next call. */
struct path outline_path(struct outline *outline, uint32_t stack);
