/* Every distinct stack of all processes, once. A frame is an offset in a file, so stacks are equal
 * wherever their code was loaded. Names are looked up only when someone asks. */
#pragma once

#include "analyzer/symbols/symbols.h"
#include "experiments/read/code_map.h"

#include <string.h>

enum frame_type {
    FRAME_CODE,     /* `offset` in `object` */
    FRAME_UNMAPPED, /* `offset` is an address that belongs to no file */
    FRAME_NAMED,
    FRAME_GAP, /* frames are missing here */
};

struct frame {
    enum frame_type type;
    uint32_t object; /* in `objects` */
    uint64_t offset;
    const char *name, *role, *file; /* of a named frame */
    uint32_t line;
    bool lacks_table;  /* its caller was guessed from the frame pointer */
    uint32_t function; /* 1 + its index in `functions`, once looked up */
    uint8_t sign;      /* for script_stacks.c, once looked up */
};

/* The system's libraries that every program of a language has. */
enum runtime { RUNTIME_NONE, RUNTIME_C, RUNTIME_LOADER, RUNTIME_CXX };

enum runtime runtime_of_path(const char *path);
/* Its strings are the arguments'. */
struct sym_identity segment_identity(const struct exp_region *segment,
                                     const char *archive_directory);

struct code_object {
    const char *path;
    const char *build_id; /* or "" */
    struct sym_object *symbols;
    enum runtime runtime;
    bool stays_loaded; /* until the end of some process that has it in a stack */
};

/* A function with code of its own, a named frame, or an address outside every symbol. */
struct function {
    const char *name;   /* NULL if unknown */
    const char *label;  /* the name, or OBJECT+0xOFFSET */
    const char *object; /* or NULL */
};

enum stack_flag {
    STACK_TRUNCATED = 1,     /* at the depth limit */
    STACK_UNWIND_FAILED = 2, /* the unwinder could not go on */
    STACK_MISSING = 4,       /* the experiment lacks it, or a part of it */
    STACK_CUT = STACK_TRUNCATED | STACK_UNWIND_FAILED | STACK_MISSING,
    STACK_HAS_SCRIPT = 8, /* a script's or Java frame */
    STACK_GUESSED = 16,   /* some caller was found by the frame pointer alone */
};

/* A stack is the index of its innermost node. Callers have lower indexes than their callees. */
#define STACK_EMPTY 0
/* The only frame of an event that was recorded without any. */
#define FRAME_NO_STACK 0

enum { FRAME_BITS = 27 };

struct call_node {
    uint32_t caller;
    uint32_t frame : FRAME_BITS;
    uint32_t flags : 32 - FRAME_BITS; /* of the whole stack */
};

struct call_tree {
    struct call_node *nodes;
    size_t node_count;
    struct frame *frames;
    size_t frame_count;
    struct code_object *objects;
    size_t object_count;
    struct function *functions;
    size_t function_count;
    struct symbolizer *symbolizer;
    bool borrows_symbolizer;

    /* A hash table of the nodes that do not come right after their caller; 0 is an empty slot. */
    uint32_t *branches;
    size_t branch_count, branch_slots;
    struct id_map code_frames, unmapped_frames, named_frames, object_numbers;
    struct string_set strings, function_keys;
};

void call_tree_init(struct call_tree *tree);
void call_tree_deinit(struct call_tree *tree);
/* While the tree is empty. The other must outlast it; no binary is then read twice. */
void call_tree_borrow_symbolizer(struct call_tree *tree, const struct call_tree *other);

/* Each finds or adds, and returns an index. */
uint32_t call_tree_object(struct call_tree *tree, const struct exp_region *segment,
                          const char *archive_directory);
uint32_t call_tree_code_frame(struct call_tree *tree, uint32_t object, uint64_t offset);
uint32_t call_tree_unmapped_frame(struct call_tree *tree, uint64_t address);
uint32_t call_tree_named_frame(struct call_tree *tree, const struct exp_region *region);
uint32_t call_tree_frame_named(struct call_tree *tree, const char *name, const char *role,
                               const char *file, uint32_t line);
uint32_t call_tree_push(struct call_tree *tree, uint32_t caller, uint32_t frame);
/* `reason` is one of the flags in STACK_CUT. */
uint32_t call_tree_push_gap(struct call_tree *tree, uint32_t caller, enum stack_flag reason);

static inline struct frame *stack_frame(const struct call_tree *tree, uint32_t stack)
{
    return &tree->frames[tree->nodes[stack].frame];
}

/* The stack from its innermost frame in a binary on, which may be empty. */
static inline uint32_t stack_from_code(const struct call_tree *tree, uint32_t stack)
{
    while (stack && stack_frame(tree, stack)->type != FRAME_CODE)
        stack = tree->nodes[stack].caller;
    return stack;
}

static inline bool stack_has_script(const struct call_tree *tree, uint32_t stack)
{
    return tree->nodes[stack].flags & STACK_HAS_SCRIPT;
}

bool frame_has_role(const struct frame *frame, const char *role);
bool frame_is_script(const struct frame *frame);

/* The index in `functions` of the stack's innermost frame. Needs no debug information. */
uint32_t stack_function(struct call_tree *tree, uint32_t stack);

/* A frame as the programmer sees it: an inlined call is one too. What is unknown is NULL or 0. */
struct source_frame {
    enum frame_type type;
    const char *function, *file, *object, *role;
    const char *symbol; /* mangled, of a C++ or Rust function */
    const char *home;   /* as in sym_frame */
    const char *label;  /* never NULL: the function, or OBJECT+0xOFFSET */
    uint32_t line;
    uint64_t offset;
    bool inlined;
    bool caller_is_guessed;
};

static inline bool frame_is_native(const struct source_frame *frame)
{
    return frame->type == FRAME_CODE || frame->type == FRAME_UNMAPPED ||
           (frame->role && strcmp(frame->role, "generated") == 0);
}

/* Goes outward from the innermost frame. Start with `tree` and `stack` set. */
struct frame_walk {
    struct call_tree *tree;
    uint32_t stack;
    uint32_t inlined_passed;
};

bool frame_walk_next(struct frame_walk *walk, struct source_frame *frame);
