#include "analyzer/query/folding.h"

#include "analyzer/query/allocator_name.h"
#include "analyzer/symbols/demangling.h"
#include "analyzer/symbols/function_name.h"
#include "analyzer/symbols/generated_name.h"
#include "analyzer/symbols/rust_name.h"
#include "experiments/base/prefix.h"

#include <stdlib.h>
#include <string.h>

enum wrapping {
    KEPT_BY_USER = 1,
    NO_WRAPPER,
    LIBRARY_CODE,      /* a language's library, into which the program's own code may be inlined */
    LIBRARY_ALLOCATOR, /* the same, with an allocator's name */
    ALLOCATOR,         /* by its name */
    NAMED_BY_USER,
};

/* A stripped library's static functions have no names. So many may lie inside an allocator, or
 * between the kernel and a thread's function. */
enum { MAX_NAMELESS_IN_ALLOCATOR = 2, MAX_NAMELESS_IN_STARTUP = 3 };

/* clang-format off */
static const char *const library_prefixes[] = {
    "std::", "__gnu_cxx::", "__cxa_", "_Unwind_", "execute_native_thread_routine",
    "_ZSt", "_ZNSt", "_ZNKSt", "_ZN9__gnu_cxx", /* where demangling fails */
    "__rust_", "__rdl_", "__rg_", "rust_panic", "rust_begin_unwind",
    "java.", "javax.", "jdk.", "sun.", "Arena::grow", "ChunkPool::",
};

static const char *const library_folders[] = {
    "/include/c++/",
    "/rust/deps/", "/usr/src/rustc-", "/rustlib/src/rust/", "/hashbrown-",
    "library/core/src/", "library/alloc/src/", "library/std/src/",
};
/* clang-format on */

void folding_deinit(struct folding *folding)
{
    string_list_clear(&folding->wrappers);
    string_list_clear(&folding->not_wrappers);
    id_map_clear(&folding->verdicts);
    id_map_clear(&folding->inlinings);
}

static bool is_library_name(const char *name, const char *symbol)
{
    for (size_t i = 0; i < COUNT_OF(library_prefixes); i++)
        if (starts_with(name, library_prefixes[i]))
            return true;
    /* C++ programs have namespaces called `core` too. */
    return (symbol ? sym_is_rust(symbol) : !strchr(name, '(')) &&
           rust_name_is_library(name, symbol);
}

static bool is_library_file(const char *file)
{
    for (size_t i = 0; file && i < COUNT_OF(library_folders); i++)
        if (strstr(file, library_folders[i]))
            return true;
    return file && starts_with(file, "/rustc/");
}

bool frame_is_library(const struct source_frame *frame)
{
    return is_library_file(frame->file) || is_library_name(frame->label, frame->symbol);
}

static enum wrapping judge_name(const struct folding *folding, const char *name)
{
    if (function_name_matches(&folding->not_wrappers, name))
        return KEPT_BY_USER;
    if (function_name_matches(&folding->wrappers, name))
        return NAMED_BY_USER;
    if (is_library_name(name, sym_symbol(folding->tree->symbolizer, name)))
        return is_allocator_name(name) ? LIBRARY_ALLOCATOR : LIBRARY_CODE;
    return is_allocator_name(name) ? ALLOCATOR : NO_WRAPPER;
}

static enum wrapping judge(struct folding *folding, const char *name)
{
    if (!name)
        return NO_WRAPPER;
    uint64_t verdict = id_map_get(&folding->verdicts, (uintptr_t)name);
    if (!verdict) {
        verdict = judge_name(folding, name);
        id_map_put(&folding->verdicts, (uintptr_t)name, verdict);
    }
    return (enum wrapping)verdict;
}

static bool is_library(enum wrapping verdict)
{
    return verdict == LIBRARY_CODE || verdict == LIBRARY_ALLOCATOR;
}

/* Also by its file: inlined code, and the crates that Rust's library uses, have names that do not
 * tell. */
static enum wrapping judge_frame(struct folding *folding, const struct source_frame *frame)
{
    enum wrapping verdict = judge(folding, frame->function);
    return verdict == NO_WRAPPER && is_library_file(frame->file) ? LIBRARY_CODE : verdict;
}

static enum runtime runtime_of(const struct call_tree *tree, uint32_t stack)
{
    const struct frame *frame = stack_frame(tree, stack);
    return frame->type == FRAME_CODE ? tree->objects[frame->object].runtime : RUNTIME_NONE;
}

static bool is_in_libc(const struct call_tree *tree, uint32_t stack)
{
    return runtime_of(tree, stack) == RUNTIME_C || runtime_of(tree, stack) == RUNTIME_LOADER;
}

static const char *name_of(struct call_tree *tree, uint32_t stack)
{
    uint32_t function = stack_function(tree, stack);
    return tree->functions[function].name;
}

/* What the debug information says of the calls that are inlined at one address. */
union inlining {
    struct {
        bool known, all_wrappers;
        uint32_t inlined_wrappers; /* so many lie inside the place */
    };
    uint64_t bits;
};

static union inlining inlining_at(struct folding *folding, uint32_t stack)
{
    uint32_t number = folding->tree->nodes[stack].frame;
    union inlining inlining = {.bits = id_map_get(&folding->inlinings, number)};
    if (inlining.known)
        return inlining;
    inlining.known = inlining.all_wrappers = true;
    bool only_wrappers = true, in_libc = is_in_libc(folding->tree, stack);
    struct frame_walk walk = {folding->tree, stack, 0};
    for (struct source_frame frame; walk.stack == stack && frame_walk_next(&walk, &frame);) {
        enum wrapping verdict = judge_frame(folding, &frame);
        inlining.all_wrappers &= verdict > NO_WRAPPER;
        bool folds = verdict > NO_WRAPPER || (verdict == NO_WRAPPER && in_libc);
        only_wrappers = verdict == NAMED_BY_USER || (only_wrappers && folds);
        if (only_wrappers && frame.inlined)
            inlining.inlined_wrappers = walk.inlined_passed;
    }
    id_map_put(&folding->inlinings, number, inlining.bits);
    return inlining;
}

static bool lies_in_allocator(struct folding *folding, uint32_t stack)
{
    struct call_tree *tree = folding->tree;
    for (int i = 0; i < MAX_NAMELESS_IN_ALLOCATOR && stack && !name_of(tree, stack); i++)
        stack = tree->nodes[stack].caller;
    return stack && stack_frame(tree, stack)->type == FRAME_CODE &&
           judge(folding, name_of(tree, stack)) >= ALLOCATOR;
}

bool stack_is_startup(struct call_tree *tree, uint32_t stack)
{
    for (int nameless = 0; nameless <= MAX_NAMELESS_IN_STARTUP; nameless++) {
        if (stack_frame(tree, stack)->type != FRAME_CODE)
            return stack == STACK_EMPTY;
        const char *name = name_of(tree, stack);
        if (name)
            return function_is_startup(name) || (strstr(name, "clone") && is_in_libc(tree, stack));
        if (runtime_of(tree, stack) != RUNTIME_C && runtime_of(tree, stack) != RUNTIME_CXX)
            return false;
        stack = tree->nodes[stack].caller;
    }
    return false;
}

/* The program did not call it, but something else in the C library. */
static bool is_inside_libc(struct call_tree *tree, uint32_t stack)
{
    uint32_t caller = tree->nodes[stack].caller;
    return is_in_libc(tree, stack) && is_in_libc(tree, caller) && !stack_is_startup(tree, caller);
}

static bool is_folded(struct folding *folding, uint32_t stack)
{
    const struct frame *frame = stack_frame(folding->tree, stack);
    if (frame->type != FRAME_CODE)
        return frame_has_role(frame, "entry") || frame_has_role(frame, "class");
    const char *name = name_of(folding->tree, stack);
    enum wrapping verdict = judge(folding, name);
    if (verdict == KEPT_BY_USER)
        return false;
    if (verdict >= ALLOCATOR || is_inside_libc(folding->tree, stack))
        return true;
    if (!name)
        return lies_in_allocator(folding, stack);
    const char *symbol = sym_symbol(folding->tree->symbolizer, name);
    return (is_library(verdict) || (symbol && sym_is_rust(symbol))) &&
           inlining_at(folding, stack).all_wrappers;
}

/* A function that the user names is folded with all that it calls. */
static uint32_t skip_named_wrappers(struct folding *folding, uint32_t stack)
{
    struct call_tree *tree = folding->tree;
    for (uint32_t node = stack; tree->nodes[node].caller; node = tree->nodes[node].caller) {
        uint32_t function = stack_function(tree, node);
        if (judge(folding, tree->functions[function].label) == NAMED_BY_USER)
            stack = tree->nodes[node].caller;
    }
    return stack;
}

/* The innermost script or Java frame outside the runtime's library, or else the innermost. */
static uint32_t script_place(struct folding *folding, uint32_t stack)
{
    struct call_tree *tree = folding->tree;
    uint32_t innermost = STACK_EMPTY;
    for (; tree->nodes[stack].flags & STACK_HAS_SCRIPT; stack = tree->nodes[stack].caller) {
        const struct frame *frame = stack_frame(tree, stack);
        if (!frame_is_script(frame))
            continue;
        if (!is_library(judge(folding, frame->name)) && !generated_file_is_built_in(frame->file))
            return stack;
        innermost = innermost ? innermost : stack;
    }
    return innermost;
}

/* For a stack that is folded all the way to `outermost`: the innermost frame that says more than
 * "allocate". */
static uint32_t inner_place(struct folding *folding, uint32_t stack, uint32_t outermost)
{
    struct call_tree *tree = folding->tree;
    for (; stack != outermost; stack = tree->nodes[stack].caller) {
        const char *name = name_of(tree, stack);
        if (name && stack_frame(tree, stack)->type == FRAME_CODE &&
            judge(folding, name) < LIBRARY_ALLOCATOR)
            break;
    }
    return stack;
}

uint32_t place_stack(struct folding *folding, uint32_t stack)
{
    struct call_tree *tree = folding->tree;
    if (folding->wrappers.count)
        stack = skip_named_wrappers(folding, stack);
    if (tree->nodes[stack].flags & STACK_HAS_SCRIPT)
        return script_place(folding, stack);
    uint32_t place = stack;
    while (is_folded(folding, place)) {
        uint32_t caller = tree->nodes[place].caller;
        if (stack_frame(tree, caller)->type == FRAME_GAP || stack_is_startup(tree, caller))
            return inner_place(folding, stack, place);
        place = caller;
    }
    return place;
}

struct frame_walk place_walk(struct folding *folding, uint32_t stack)
{
    uint32_t place = place_stack(folding, stack);
    return (struct frame_walk){folding->tree, place, inlining_at(folding, place).inlined_wrappers};
}
