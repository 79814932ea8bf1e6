#include "analyzer/query/interpreter_losses.h"

#include "analyzer/model/script_stacks.h"
#include "analyzer/query/allocator_name.h"

/* What an extension gets from the interpreter's malloc is the extension's. */
static const char *allocating_interpreter(struct call_tree *tree, uint32_t stack)
{
    const char *name = NULL;
    for (uint32_t callee = STACK_EMPTY; stack; stack = tree->nodes[stack].caller) {
        const struct frame *frame = stack_frame(tree, stack);
        if (frame->type != FRAME_CODE || tree->objects[frame->object].runtime)
            continue;
        const char *own = interpreter_in(tree->objects[frame->object].path);
        if (!own && name) {
            uint32_t function = stack_function(tree, callee);
            return is_allocator_name(tree->functions[function].label) ? NULL : name;
        }
        if (!own)
            return NULL;
        name = own;
        callee = stack;
    }
    return name;
}

const char *site_dropped_by(struct findings *found, uint32_t site)
{
    const struct site *own = &found->model->sites[site];
    const struct lost_structures *heads = &site_extras(found->model, own)->heads;
    return heads->blocks && !heads->precede_exit
               ? allocating_interpreter(&found->model->tree, own->stack)
               : NULL;
}

struct interpreter_losses interpreter_losses_of(struct findings *found)
{
    struct interpreter_losses losses = {0};
    for (uint32_t site = 0; found->totals.lost_blocks && site < found->model->site_count; site++) {
        const char *name = site_dropped_by(found, site);
        if (!name)
            continue;
        losses.name = losses.name ? losses.name : name;
        losses.bytes += site_extras(found->model, &found->model->sites[site])->heads.bytes;
    }
    return losses;
}
