#include "analyzer/query/callers.h"

#include "analyzer/query/folding.h"

struct caller_walk callers_from(struct frame_walk walk)
{
    return (struct caller_walk){.rest = walk, .in_script = stack_has_script(walk.tree, walk.stack)};
}

bool callers_next(struct caller_walk *callers, struct source_frame *frame)
{
    struct frame_walk *rest = &callers->rest;
    struct call_tree *tree = rest->tree;
    while (callers->in_script && rest->stack && !frame_is_script(stack_frame(tree, rest->stack)))
        rest->stack = tree->nodes[rest->stack].caller;
    if (!rest->stack || (callers->current.stack && stack_is_startup(tree, rest->stack)))
        return false;
    callers->current = *rest;
    frame_walk_next(rest, frame);
    if (frame_is_main(frame))
        rest->stack = STACK_EMPTY;
    return true;
}

struct source_frame frame_at(struct frame_walk walk)
{
    struct source_frame frame = {.label = ""};
    frame_walk_next(&walk, &frame);
    return frame;
}

bool frame_is_main(const struct source_frame *frame)
{
    return frame->type == FRAME_CODE && strcmp(frame->label, "main") == 0;
}

bool stack_takes_trail(uint32_t stack, const struct trail *trail)
{
    size_t passed = 0;
    for (; stack && passed < trail->count; stack = trail->tree->nodes[stack].caller)
        passed += trail->tree->nodes[stack].frame == trail->frames[passed];
    return passed == trail->count;
}
