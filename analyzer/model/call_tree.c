#include "analyzer/model/call_tree.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A code frame's key holds its object above its offset. */
enum { OFFSET_BITS = 40 };
enum { FEWEST_BRANCH_SLOTS = 64 };
_Static_assert(STACK_GUESSED >> (32 - FRAME_BITS) == 0, "a node has room for the flags");

/* That of the node, or the empty one where it belongs. */
static uint32_t *branch_slot(const struct call_tree *tree, uint32_t caller, uint32_t frame)
{
    for (uint64_t i = id_hash((uint64_t)caller << 32 | frame);; i++) {
        uint32_t *slot = &tree->branches[i & (tree->branch_slots - 1)];
        if (!*slot || (tree->nodes[*slot].caller == caller && tree->nodes[*slot].frame == frame))
            return slot;
    }
}

static void make_branch_table(struct call_tree *tree, size_t slots)
{
    uint32_t *branches = mem_zeroed(slots, sizeof *branches);
    free(tree->branches);
    tree->branches = branches;
    tree->branch_slots = slots;
    for (uint32_t i = 1; i < tree->node_count; i++)
        if (tree->nodes[i].caller != i - 1)
            *branch_slot(tree, tree->nodes[i].caller, tree->nodes[i].frame) = i;
}

void call_tree_init(struct call_tree *tree)
{
    *tree = (struct call_tree){.symbolizer = sym_create()};
    (void)MEM_APPEND(tree->nodes, tree->node_count);
    make_branch_table(tree, FEWEST_BRANCH_SLOTS);
    /* The gaps come first, each numbered by its reason. */
    for (unsigned reason = 0; reason <= STACK_MISSING; reason++)
        *MEM_APPEND(tree->frames, tree->frame_count) = (struct frame){
            .type = FRAME_GAP,
            .name = reason == STACK_TRUNCATED       ? "[frames left out]"
                    : reason == STACK_UNWIND_FAILED ? "[unwinding failed]"
                                                    : "[no stack]",
        };
}

void call_tree_borrow_symbolizer(struct call_tree *tree, const struct call_tree *other)
{
    sym_destroy(tree->symbolizer);
    tree->symbolizer = other->symbolizer;
    tree->borrows_symbolizer = true;
}

void call_tree_deinit(struct call_tree *tree)
{
    if (!tree->borrows_symbolizer)
        sym_destroy(tree->symbolizer);
    free(tree->nodes);
    free(tree->frames);
    free(tree->objects);
    free(tree->functions);
    free(tree->branches);
    id_map_clear(&tree->code_frames);
    id_map_clear(&tree->unmapped_frames);
    id_map_clear(&tree->named_frames);
    id_map_clear(&tree->object_numbers);
    string_set_clear(&tree->strings);
    string_set_clear(&tree->function_keys);
}

static const char *attribute_or_empty(const struct exp_region *region, const char *name)
{
    const char *value = exp_attribute(region->element, name);
    return value ? value : "";
}

/* Takes `key`, and gives a number that only equal keys share. */
static uint64_t key_number(struct call_tree *tree, char *key)
{
    uint64_t number = string_set_add(&tree->strings, key);
    free(key);
    return number;
}

enum runtime runtime_of_path(const char *path)
{
    const char *name = basename(path);
    if (fnmatch("libc.so.*", name, 0) == 0 || fnmatch("libc-2.*.so", name, 0) == 0)
        return RUNTIME_C;
    if (fnmatch("ld-linux*.so*", name, 0) == 0)
        return RUNTIME_LOADER;
    return fnmatch("libstdc++.so.*", name, 0) == 0 ? RUNTIME_CXX : RUNTIME_NONE;
}

struct sym_identity segment_identity(const struct exp_region *segment,
                                     const char *archive_directory)
{
    return (struct sym_identity){
        .path = segment->name,
        .build_id = attribute_or_empty(segment, "buildid"),
        .file_size = exp_attribute_number(segment->element, "filesize", 0),
        .mtime = (int64_t)exp_attribute_number(segment->element, "mtime", 0),
        .archive_dir = archive_directory,
    };
}

uint32_t call_tree_object(struct call_tree *tree, const struct exp_region *segment,
                          const char *archive_directory)
{
    struct sym_identity identity = segment_identity(segment, archive_directory);
    /* One build is one object in all experiments. Without any identity only the archive tells. */
    bool identified = identity.build_id[0] || identity.file_size;
    uint64_t key = key_number(tree, mem_format("%s\n%s\n%" PRIu64 " %" PRId64, identity.path,
                                               identified ? identity.build_id : archive_directory,
                                               identity.file_size, identity.mtime));
    uint64_t number = id_map_get(&tree->object_numbers, key);
    if (!number) {
        *MEM_APPEND(tree->objects, tree->object_count) = (struct code_object){
            .path = string_set_intern(&tree->strings, identity.path),
            .build_id = string_set_intern(&tree->strings, identity.build_id),
            .symbols = sym_open(tree->symbolizer, &identity),
            .runtime = runtime_of_path(identity.path),
        };
        number = tree->object_count;
        id_map_put(&tree->object_numbers, key, number);
    }
    tree->objects[number - 1].stays_loaded |= segment->unmap_time == EXP_TIME_NEVER;
    return (uint32_t)(number - 1);
}

static uint32_t intern_frame(struct call_tree *tree, struct id_map *numbers, uint64_t key,
                             struct frame frame)
{
    uint64_t number = id_map_get(numbers, key);
    if (!number) {
        number = tree->frame_count;
        if (number >> FRAME_BITS)
            mem_exhausted();
        *MEM_APPEND(tree->frames, tree->frame_count) = frame;
        id_map_put(numbers, key, number);
    }
    return (uint32_t)number;
}

uint32_t call_tree_code_frame(struct call_tree *tree, uint32_t object, uint64_t offset)
{
    if (offset >> OFFSET_BITS)
        return call_tree_unmapped_frame(tree, offset);
    return intern_frame(tree, &tree->code_frames, (uint64_t)object << OFFSET_BITS | offset,
                        (struct frame){.type = FRAME_CODE, .object = object, .offset = offset});
}

uint32_t call_tree_unmapped_frame(struct call_tree *tree, uint64_t address)
{
    return intern_frame(tree, &tree->unmapped_frames, address,
                        (struct frame){.type = FRAME_UNMAPPED, .offset = address});
}

uint32_t call_tree_frame_named(struct call_tree *tree, const char *name, const char *role,
                               const char *file, uint32_t line)
{
    struct frame frame = {
        .type = FRAME_NAMED,
        .name = string_set_intern(&tree->strings, name),
        .role = string_set_intern(&tree->strings, role),
        .file = string_set_intern(&tree->strings, file),
        .line = line,
    };
    char *key = mem_format("%p %p %p %u", (const void *)frame.name, (const void *)frame.role,
                           (const void *)frame.file, frame.line);
    return intern_frame(tree, &tree->named_frames, key_number(tree, key), frame);
}

uint32_t call_tree_named_frame(struct call_tree *tree, const struct exp_region *region)
{
    return call_tree_frame_named(tree, region->name, exp_attribute(region->element, "role"),
                                 exp_attribute(region->element, "file"),
                                 (uint32_t)exp_attribute_number(region->element, "line", 0));
}

bool frame_has_role(const struct frame *frame, const char *role)
{
    return frame->role && strcmp(frame->role, role) == 0;
}

bool frame_is_script(const struct frame *frame)
{
    return frame_has_role(frame, "script") || frame_has_role(frame, "java");
}

static bool guesses_caller(const struct call_tree *tree, uint32_t frame, uint32_t caller)
{
    return tree->frames[frame].lacks_table && caller != STACK_EMPTY &&
           tree->nodes[caller].frame != STACK_UNWIND_FAILED;
}

/* Most nodes come right after their caller, and those stay out of the table. */
uint32_t call_tree_push(struct call_tree *tree, uint32_t caller, uint32_t frame)
{
    uint32_t next = caller + 1;
    bool is_newest = next == tree->node_count;
    if (!is_newest && tree->nodes[next].caller == caller && tree->nodes[next].frame == frame)
        return next;
    uint32_t *slot = is_newest ? NULL : branch_slot(tree, caller, frame);
    if (slot && *slot)
        return *slot;
    uint32_t flags = tree->nodes[caller].flags;
    if (tree->frames[frame].type == FRAME_GAP)
        flags |= frame;
    else if (frame_is_script(&tree->frames[frame]))
        flags |= STACK_HAS_SCRIPT;
    if (guesses_caller(tree, frame, caller))
        flags |= STACK_GUESSED;
    uint32_t stack = (uint32_t)tree->node_count;
    *MEM_APPEND(tree->nodes, tree->node_count) = (struct call_node){caller, frame, flags};
    if (slot) {
        *slot = stack;
        if (++tree->branch_count > tree->branch_slots / 2)
            make_branch_table(tree, 2 * tree->branch_slots);
    }
    return stack;
}

uint32_t call_tree_push_gap(struct call_tree *tree, uint32_t caller, enum stack_flag reason)
{
    return call_tree_push(tree, caller, reason);
}

static struct function describe_function(struct call_tree *tree, const struct frame *frame)
{
    struct function function = {.name = frame->name};
    uint64_t offset = frame->offset;
    if (frame->type == FRAME_CODE) {
        const struct code_object *object = &tree->objects[frame->object];
        function.object = object->path;
        function.name = sym_function(object->symbols, offset);
        if (!function.name) {
            const struct sym_location *location = sym_resolve(object->symbols, offset);
            function.name = location->frames[location->frame_count - 1].function;
            offset = location->address;
        }
    }
    function.label = function.name;
    if (!function.label) {
        char *label = mem_format("%s%s0x%" PRIx64, function.object ? basename(function.object) : "",
                                 function.object ? "+" : "", offset);
        function.label = string_set_intern(&tree->strings, label);
        free(label);
    }
    return function;
}

uint32_t stack_function(struct call_tree *tree, uint32_t stack)
{
    struct frame *frame = stack_frame(tree, stack);
    if (frame->function)
        return frame->function - 1;
    struct function function = describe_function(tree, frame);
    const char *home = function.object ? function.object : frame->file;
    char *key = mem_format("%s\n%s", function.label, home ? home : "");
    size_t index = string_set_add(&tree->function_keys, key);
    free(key);
    if (index == tree->function_count)
        *MEM_APPEND(tree->functions, tree->function_count) = function;
    frame->function = (uint32_t)index + 1;
    return (uint32_t)index;
}

bool frame_walk_next(struct frame_walk *walk, struct source_frame *source)
{
    if (walk->stack == STACK_EMPTY)
        return false;
    struct call_tree *tree = walk->tree;
    const struct frame *frame = stack_frame(tree, walk->stack);
    *source = (struct source_frame){
        .type = frame->type,
        .function = frame->name,
        .file = frame->file,
        .role = frame->role,
        .line = frame->line,
        .offset = frame->offset,
    };
    if (frame->type == FRAME_CODE) {
        const struct code_object *object = &tree->objects[frame->object];
        const struct sym_location *location = sym_resolve(object->symbols, frame->offset);
        const struct sym_frame *found = &location->frames[walk->inlined_passed++];
        source->function = found->function;
        source->symbol = found->symbol;
        source->file = found->file;
        source->home = found->home;
        source->line = found->line;
        source->object = object->path;
        source->offset = location->address;
        source->inlined = walk->inlined_passed < location->frame_count;
    }
    const struct call_node *node = &tree->nodes[walk->stack];
    source->caller_is_guessed = !source->inlined && guesses_caller(tree, node->frame, node->caller);
    source->label = source->function;
    if (!source->label) {
        uint32_t function = stack_function(tree, walk->stack);
        source->label = tree->functions[function].label;
    }
    if (!source->inlined)
        *walk = (struct frame_walk){tree, tree->nodes[walk->stack].caller, 0};
    return true;
}
