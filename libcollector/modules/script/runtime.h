/* What the module of an interpreter tells the code that all three share. */
#pragma once

#include "experiments/write/xml.h"
#include "libcollector/modules/script/walk.h"

#include <heapledger/extension.h>
#include <link.h>

struct script_runtime {
    const char *name;     /* of the module */
    const char *language; /* as in "Perl" */
    const char *symbol;   /* a binary that defines it is the interpreter */
    const char *remedy;   /* for one that cannot be read */
    /* Whether it can be read if dlopen brought it. */
    bool reads_plug_in;

    /* Runs before any code of the interpreter, or as `collect` attaches. Adds its version to the
     * text, and returns whether it can be read. Only then may the rest be called. */
    bool (*attach)(const struct link_map *binary, struct exp_text *version);
    /* Whether its state may be read only while its loop is among the callers. */
    bool needs_loop;

    /* The rest runs inside a hook: it must neither allocate nor wait for the interpreter. */

    /* Adds the calling thread's frames, innermost first. */
    void (*walk)(struct script_walk *walk);
    /* A hash that differs wherever `describe` would; 0 for a frame that is not to be shown. */
    uint64_t (*key)(const struct script_frame *frame);
    /* Returns the line. */
    uint32_t (*describe)(const struct script_frame *frame, struct exp_text *function,
                         struct exp_text *file);
    /* What the report should say of the memory that malloc does not see. */
    const char *(*pools)(void);
};

/* Each module defines this. */
extern const struct script_runtime script_runtime;

#define SCRIPT_QUOTE(text) #text
#define SCRIPT_VERSION(major, minor) SCRIPT_QUOTE(major) "." SCRIPT_QUOTE(minor)

/* For `attach`. */
static inline void script_add_version(struct exp_text *text, unsigned major, unsigned minor)
{
    exp_text_add_number(text, major, 10, 1);
    exp_text_add(text, ".");
    exp_text_add_number(text, minor, 10, 1);
}
