#include "analyzer/replay/stack_loader.h"

#include "analyzer/replay/binaries.h"
#include "analyzer/replay/generated_frames.h"
#include "experiments/read/stacks.h"

#include <stdlib.h>
#include <string.h>

struct stack_loader {
    struct call_tree *tree;
    struct exp_process *process;
    struct exp_stacks *stacks;
    struct exp_code_map *map;
    struct generated_frames generated;
    struct id_map regions; /* region -> 1 + its object, or 1 + its named frame */
    uint32_t *loaded;      /* by fragment number: 1 + the stack from there outward, or 0 */
    size_t loaded_count;
    uint64_t *links; /* of the fragments being loaded, innermost first */
    uint64_t valid_until;
    uint32_t gap; /* stands for a stack that the experiment lacks */
};

struct stack_loader *stack_loader_create(struct call_tree *tree, struct exp_process *process)
{
    struct stack_loader *loader = mem_zeroed(1, sizeof *loader);
    *loader = (struct stack_loader){.tree = tree, .process = process};
    loader->generated = (struct generated_frames){.tree = tree, .process = process};
    loader->gap = call_tree_push_gap(tree, STACK_EMPTY, STACK_MISSING);
    return loader;
}

void stack_loader_destroy(struct stack_loader *loader)
{
    exp_stacks_destroy(loader->stacks);
    exp_code_map_destroy(loader->map);
    generated_frames_deinit(&loader->generated);
    id_map_clear(&loader->regions);
    free(loader->loaded);
    free(loader->links);
    free(loader);
}

uint64_t stack_loader_valid_until(const struct stack_loader *loader)
{
    return loader->valid_until;
}

static uint32_t load_region(struct stack_loader *loader, const struct exp_region *region)
{
    if (region->is_named_frame)
        return call_tree_named_frame(loader->tree, region);
    char *archive = process_archive(loader->process);
    uint32_t object = call_tree_object(loader->tree, region, archive);
    free(archive);
    return object;
}

static uint32_t load_frame(struct stack_loader *loader, const struct exp_region *region,
                           uint64_t address)
{
    if (!region)
        return call_tree_unmapped_frame(loader->tree, address);
    uint64_t known = id_map_get(&loader->regions, (uintptr_t)region);
    if (!known) {
        known = load_region(loader, region) + UINT64_C(1);
        id_map_put(&loader->regions, (uintptr_t)region, known);
    }
    if (region->is_named_frame)
        return (uint32_t)(known - 1);
    return call_tree_code_frame(loader->tree, (uint32_t)(known - 1),
                                address - region->address + region->file_offset);
}

static uint32_t load_native_frame(struct stack_loader *loader, const struct exp_region *region,
                                  uint64_t address, uint64_t time)
{
    enum code_home home = !region                                       ? CODE_IN_NO_FILE
                          : id_map_get(&region->without_table, address) ? CODE_WITHOUT_TABLE
                                                                        : CODE_WITH_TABLE;
    uint32_t frame;
    if ((home != CODE_WITH_TABLE || loader->map->names_code) &&
        generated_frames_find(&loader->generated, address, home, time, &frame,
                              &loader->valid_until))
        return frame;
    frame = load_frame(loader, region, address);
    loader->tree->frames[frame].lacks_table |= home != CODE_WITH_TABLE;
    return frame;
}

/* A hook is in the stack when the function that it wraps calls another hook or the program. */
static uint32_t push_frame(struct stack_loader *loader, uint32_t stack, uint64_t address,
                           uint64_t time)
{
    const struct exp_region *region = exp_code_map_find(loader->map, address, time);
    if (region && region->is_profiler)
        return stack;
    bool is_our_walk = loader->process->format_version && address < EXP_NAMED_FRAME_BASE;
    return call_tree_push(loader->tree, stack,
                          is_our_walk ? load_native_frame(loader, region, address, time)
                                      : load_frame(loader, region, address));
}

static uint32_t *loaded_stack(struct stack_loader *loader, const struct exp_fragment *fragment)
{
    while (loader->loaded_count <= fragment->number)
        (void)MEM_APPEND(loader->loaded, loader->loaded_count);
    return &loader->loaded[fragment->number];
}

static uint32_t push_fragment(struct stack_loader *loader, uint32_t stack,
                              const struct exp_fragment *fragment, uint64_t time)
{
    for (size_t i = fragment->count; i-- > 0;) {
        uint64_t address = fragment->frames[i];
        if (address == EXP_FRAME_TRUNCATED)
            stack = call_tree_push_gap(loader->tree, stack, STACK_TRUNCATED);
        else if (address == EXP_FRAME_UNWIND_FAILED)
            stack = call_tree_push_gap(loader->tree, stack, STACK_UNWIND_FAILED);
        else if (address != EXP_FRAME_LEAF_CHECK)
            stack = push_frame(loader, stack, address, time);
    }
    *loaded_stack(loader, fragment) = stack + 1;
    return stack;
}

/* Follows links out to a fragment that is loaded already, then loads those on the way back. */
static uint32_t load_callers(struct stack_loader *loader, uint64_t link, uint64_t time)
{
    uint32_t stack = STACK_EMPTY;
    size_t count = 0;
    struct exp_fragment fragment;
    for (; link; link = fragment.link) {
        if (count == EXP_MAX_STACK_DEPTH || !exp_stacks_outer(loader->stacks, link, &fragment)) {
            stack = loader->gap;
            break;
        }
        uint32_t *loaded = loaded_stack(loader, &fragment);
        if (*loaded) {
            stack = *loaded - 1;
            break;
        }
        /* Until it is loaded: links that go round in a circle end here. */
        *loaded = loader->gap + 1;
        *MEM_APPEND(loader->links, count) = link;
    }
    while (count > 0 && exp_stacks_outer(loader->stacks, loader->links[--count], &fragment))
        stack = push_fragment(loader, stack, &fragment, time);
    return stack;
}

uint32_t stack_loader_find(struct stack_loader *loader, uint64_t id, uint64_t time)
{
    if (!loader->stacks) {
        loader->stacks = exp_stacks_load(loader->process);
        loader->map = exp_code_map_load(loader->process);
    }
    if (time > loader->valid_until || !loader->valid_until) {
        loader->loaded_count = 0;
        loader->valid_until = loader->process->format_version
                                  ? EXP_TIME_NEVER
                                  : exp_code_map_next_unmap(loader->map, time);
    }
    struct exp_fragment fragment;
    if (!exp_stacks_innermost(loader->stacks, id, &fragment))
        return loader->gap;
    uint32_t stack = *loaded_stack(loader, &fragment) - 1;
    if (stack == UINT32_MAX) {
        stack = load_callers(loader, fragment.link, time);
        exp_stacks_innermost(loader->stacks, id, &fragment); /* its frames may have moved */
        stack = push_fragment(loader, stack, &fragment, time);
    }
    return stack == STACK_EMPTY ? call_tree_push(loader->tree, STACK_EMPTY, FRAME_NO_STACK) : stack;
}
