#include "analyzer/query/folding.h"

#include "analyzer/symbols/function_name.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum wrapping {
    KEPT_BY_USER = 1,
    NO_WRAPPER,
    LIBRARY_CODE, /* a language's library, into which the program's own code may be inlined */
    ALLOCATOR,    /* by its name */
    NAMED_BY_USER,
};

/* A stripped library's static functions have no names; so many may lie inside an allocator. */
enum { MAX_NAMELESS_IN_ALLOCATOR = 2 };

static const char *const library_patterns[] = {
    "std::*",   "__gnu_cxx::*", "__cxa_*",     "alloc::*",     "core::*", "hashbrown::*",
    "__rust_*", "__rdl_*",      "__rg_*",      "__rustc*",     "java.*",  "javax.*",
    "jdk.*",    "sun.*",        "Arena::grow", "ChunkPool::*",
};

/* For the last part of a name, in any case. */
static const char *const allocator_patterns[] = {
    "operator new*",
    "*malloc*",
    "*calloc*",
    "*realloc*",
    "*alloc",
    "*alloc0",
    "*allocate",
    "*memalign*",
    "*strdup*",
    "*strndup*",
    "*memdup*",
    "mmap",
    "mmap64",
    "*asprintf*",
    "*_alloc_internal",
    "Perl_savepv*",
    "Perl_sv_grow*",
    "AllocateHeap",
    "resource_allocate_bytes",
};

void folding_deinit(struct folding *folding)
{
    string_list_clear(&folding->wrappers);
    string_list_clear(&folding->not_wrappers);
    id_map_clear(&folding->verdicts);
}

static bool matches(const char *const *patterns, size_t count, const char *name, int flags)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], name, flags) == 0)
            return true;
    return false;
}

static enum wrapping judge_name(const struct folding *folding, const char *name, const char *bare)
{
    if (function_name_matches(&folding->not_wrappers, name))
        return KEPT_BY_USER;
    if (function_name_matches(&folding->wrappers, name))
        return NAMED_BY_USER;
    if (matches(library_patterns, COUNT_OF(library_patterns), bare, 0))
        return LIBRARY_CODE;
    const char *colon = strrchr(bare, ':'), *last = colon ? colon + 1 : bare;
    if (matches(allocator_patterns, COUNT_OF(allocator_patterns), last, FNM_CASEFOLD) &&
        !strcasestr(last, "dealloc"))
        return ALLOCATOR;
    return NO_WRAPPER;
}

static enum wrapping judge(struct folding *folding, const char *name)
{
    if (!name)
        return NO_WRAPPER;
    uint64_t verdict = id_map_get(&folding->verdicts, (uintptr_t)name);
    if (!verdict) {
        char *bare = function_name_bare(name);
        verdict = judge_name(folding, name, bare);
        free(bare);
        id_map_put(&folding->verdicts, (uintptr_t)name, verdict);
    }
    return (enum wrapping)verdict;
}

static bool is_library_file(const char *file)
{
    return file &&
           (strstr(file, "/include/c++/") || strncmp(file, "/rustc/", strlen("/rustc/")) == 0);
}

/* Also by its file: inlined code and Rust's `<T as Trait>::method` have names that do not tell. */
static enum wrapping judge_frame(struct folding *folding, const struct source_frame *frame)
{
    enum wrapping verdict = judge(folding, frame->function);
    return verdict == NO_WRAPPER && is_library_file(frame->file) ? LIBRARY_CODE : verdict;
}

bool frame_is_library(const struct source_frame *frame)
{
    return is_library_file(frame->file) || matches(library_patterns, COUNT_OF(library_patterns),
                                                   frame->label + (frame->label[0] == '<'), 0);
}

static bool is_in_libc(const struct call_tree *tree, uint32_t stack)
{
    static const char *const names[] = {"libc.so.*", "libc-2.*.so", "ld-linux*.so*"};
    const struct frame *frame = stack_frame(tree, stack);
    return frame->type == FRAME_CODE &&
           matches(names, COUNT_OF(names), basename(tree->objects[frame->object].path), 0);
}

static const char *name_of(struct call_tree *tree, uint32_t stack)
{
    uint32_t function = stack_function(tree, stack);
    return tree->functions[function].name;
}

static bool is_all_wrappers(struct folding *folding, uint32_t stack)
{
    struct frame_walk walk = {folding->tree, stack, 0};
    for (struct source_frame frame; walk.stack == stack && frame_walk_next(&walk, &frame);)
        if (judge_frame(folding, &frame) <= NO_WRAPPER)
            return false;
    return true;
}

static bool lies_in_allocator(struct folding *folding, uint32_t stack)
{
    struct call_tree *tree = folding->tree;
    for (int i = 0; i < MAX_NAMELESS_IN_ALLOCATOR && stack && !name_of(tree, stack); i++)
        stack = tree->nodes[stack].caller;
    return stack && stack_frame(tree, stack)->type == FRAME_CODE &&
           judge(folding, name_of(tree, stack)) >= ALLOCATOR;
}

/* The program did not call it, but something else in the C library. */
static bool is_inside_libc(struct call_tree *tree, uint32_t stack)
{
    uint32_t caller = tree->nodes[stack].caller;
    if (!is_in_libc(tree, stack) || !is_in_libc(tree, caller))
        return false;
    const char *name = name_of(tree, caller);
    return !name || !function_is_startup(name);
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
    return (verdict == LIBRARY_CODE || name[0] == '<') && is_all_wrappers(folding, stack);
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
        if (judge(folding, frame->name) != LIBRARY_CODE)
            return stack;
        innermost = innermost ? innermost : stack;
    }
    return innermost;
}

uint32_t place_stack(struct folding *folding, uint32_t stack)
{
    struct call_tree *tree = folding->tree;
    if (folding->wrappers.count)
        stack = skip_named_wrappers(folding, stack);
    if (tree->nodes[stack].flags & STACK_HAS_SCRIPT)
        return script_place(folding, stack);
    for (uint32_t caller; (caller = tree->nodes[stack].caller); stack = caller)
        if (stack_frame(tree, caller)->type == FRAME_GAP || !is_folded(folding, stack))
            break;
    return stack;
}

struct frame_walk place_walk(struct folding *folding, uint32_t stack)
{
    struct frame_walk place = {folding->tree, place_stack(folding, stack), 0}, walk = place;
    bool only_wrappers = true, in_libc = is_in_libc(folding->tree, place.stack);
    for (struct source_frame frame; frame_walk_next(&walk, &frame) && frame.inlined;) {
        enum wrapping verdict = judge_frame(folding, &frame);
        bool folds = verdict > NO_WRAPPER || (verdict == NO_WRAPPER && in_libc);
        only_wrappers = verdict == NAMED_BY_USER || (only_wrappers && folds);
        if (only_wrappers)
            place = walk;
    }
    return place;
}
