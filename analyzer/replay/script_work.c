#include "analyzer/replay/script_work.h"

static const struct frame *innermost_script_frame(const struct call_tree *tree, uint32_t stack)
{
    while (stack && !frame_is_script(stack_frame(tree, stack)))
        stack = tree->nodes[stack].caller;
    return stack ? stack_frame(tree, stack) : NULL;
}

/* V8 compiles a function again and again, so new stacks show a start-up only if they are in new
 * functions. */
static bool is_in_known_function(struct process_heap *heap, uint32_t stack)
{
    const struct call_tree *tree = &heap->model->tree;
    const struct frame *frame = innermost_script_frame(tree, stack);
    uint64_t key = frame ? (uint64_t)(frame - tree->frames) + 1 : 0;
    bool is_known = key && id_map_get(&heap->functions_seen, key);
    if (key)
        id_map_put(&heap->functions_seen, key, true);
    return is_known;
}

static void find_part(struct process_heap *heap, struct origin *origin)
{
    struct model *model = heap->model;
    uint32_t stack = model->sites[origin->site].stack;
    origin->part = (uint8_t)stack_part_of(&model->tree, stack);
    origin->is_overhead = origin->part == PART_RUNTIME || origin->part == PART_LOADING;
    origin->is_familiar = heap->is_node && is_in_known_function(heap, stack);
}

/* A JVM's objects are its work. Without those, its own malloc blocks are all that there is. */
static bool shows_script(const struct call_tree *tree, const struct site *site)
{
    if (site->kind == EXP_KIND_JAVA || !stack_has_script(tree, site->stack))
        return site->kind == EXP_KIND_JAVA;
    return frame_has_role(innermost_script_frame(tree, site->stack), "script");
}

/* What came before was the interpreter's start, unless a host has done more than that. */
static void begin_script(struct process_heap *heap)
{
    const struct model *model = heap->model;
    const char *interpreter = NULL;
    double overhead = 0, all = 0;
    heap->runs_script = true;
    for (struct origin *origin = heap->origins; origin < heap->origins + heap->origin_count;
         origin++) {
        find_part(heap, origin);
        if (!interpreter && origin->part != PART_NATIVE)
            interpreter = stack_interpreter(&model->tree, model->sites[origin->site].stack);
        all += (double)origin->allocated;
        overhead += origin->is_overhead ? (double)origin->allocated : 0;
    }
    heap->is_node = interpreter && strcmp(interpreter, "node") == 0;
    heap->collections.frees_malloc_blocks =
        heap->is_node || (interpreter && strcmp(interpreter, "ruby") == 0);
    if (overhead >= all / 2)
        stretches_restart(&heap->stretches);
    heap_renew_cohorts(heap);
}

void script_work_admit(struct process_heap *heap, struct origin *origin)
{
    const struct call_tree *tree = &heap->model->tree;
    const struct site *site = &heap->model->sites[origin->site];
    if (heap->runs_script) {
        find_part(heap, origin);
    } else if (shows_script(tree, site)) {
        begin_script(heap);
    }
}
