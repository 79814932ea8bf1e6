#include "analyzer/replay/free_judge.h"

#include "analyzer/replay/address_stories.h"
#include "analyzer/replay/binaries.h"
#include "analyzer/replay/gaps.h"
#include "experiments/base/prefix.h"

#include <stdlib.h>

static struct free_call call_of(struct free_judge *judge, const Heap_packet *packet)
{
    if (!packet->time)
        return (struct free_call){0};
    uint32_t stack = stack_loader_find(judge->loader, packet->stack, packet->time);
    const struct call_tree *tree = &judge->model->tree;
    return (struct free_call){exp_flags_entry(packet->flags),
                              tree->nodes[stack].frame == FRAME_NO_STACK ? STACK_EMPTY : stack};
}

static void report(struct free_judge *judge, struct wrong_free wrong, const Heap_packet *packet)
{
    const struct model *model = judge->model;
    wrong.calls[STEP_WRONG_FREE] = call_of(judge, packet);
    wrong.process = judge->process;
    wrong.thread = packet->thread;
    wrong.time = packet->time - MIN(packet->time, judge->start_time);
    wrong.address = packet->type == EXP_HEAP_REALLOC ? packet->old_address : packet->address;
    if (wrong.time >= model->experiments[model->processes[judge->process].experiment].window.from)
        model_add_wrong_free(judge->model, &wrong);
}

/* Not the C++ library, and no allocator, which has malloc as well. */
static bool has_own_operators(void *context, const char *path, struct sym_object *symbols)
{
    static const char *const operators[] = {"_Znwm",  "_Znam",   "_ZdlPv",
                                            "_ZdaPv", "_ZdlPvm", "_ZdaPvm"};
    struct free_judge *judge = context;
    bool has_any = false;
    if (runtime_of_path(path) || strstr(basename(path), "libc++"))
        return false;
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        has_any |= sym_defines(symbols, operators[i]);
    if (!has_any || sym_defines(symbols, "malloc"))
        return false;
    judge->model->own_operators = string_set_intern(&judge->model->tree.strings, path);
    return true;
}

/* A replaced operator may get its blocks from any family, and be inlined. */
static bool trusts_operators(struct free_judge *judge)
{
    if (judge->trusts_operators == NOT_ASKED)
        judge->trusts_operators =
            binaries_any(&judge->model->tree, judge->source, has_own_operators, judge) ? NO : YES;
    return judge->trusts_operators == YES;
}

static bool is_inside_operator_new(struct call_tree *tree, uint32_t stack)
{
    stack = stack_from_code(tree, stack);
    uint32_t function = stack ? stack_function(tree, stack) : 0;
    const char *name = stack ? tree->functions[function].name : NULL;
    return name && starts_with(name, "operator new");
}

/* Stacks start with a frame that is named after the entry point. */
static enum exp_entry entry_of(const struct call_tree *tree, uint32_t stack,
                               enum call_family family)
{
    const struct frame *frame = stack_frame(tree, stack);
    for (unsigned entry = 0; frame_has_role(frame, "entry") && entry < EXP_ENTRY_COUNT; entry++)
        if (strcmp(frame->name, entry_point_name(entry)) == 0)
            return entry;
    return family == FAMILY_MALLOC ? EXP_ENTRY_MALLOC
           : family == FAMILY_NEW  ? EXP_ENTRY_NEW
                                   : EXP_ENTRY_NEW_ARRAY;
}

void free_judge_mismatch(struct free_judge *judge, uint32_t site, enum call_family family,
                         uint64_t size, const Heap_packet *packet)
{
    struct call_tree *tree = &judge->model->tree;
    uint32_t stack = judge->model->sites[site].stack;
    if (family == FAMILY_ANY || family_of(exp_flags_entry(packet->flags)) == FAMILY_ANY ||
        !judge->source->format_version || is_inside_operator_new(tree, stack) ||
        !trusts_operators(judge))
        return;
    report(judge,
           (struct wrong_free){.fault = FAULT_MISMATCHED,
                               .calls[STEP_ALLOCATION] = {entry_of(tree, stack, family), stack},
                               .block_size = size},
           packet);
}

void free_judge_unknown(struct free_judge *judge, uint64_t address, uint64_t time)
{
    judge->last_unknown_time = MAX(judge->last_unknown_time, time);
    if (judge->keeps_unknown == NOT_ASKED)
        judge->keeps_unknown = gap_in_blocks(judge->source) ? NO : YES;
    if (judge->keeps_unknown == YES)
        id_map_put(&judge->unknown, address, true);
}

static bool is_selected(struct free_judge *judge, const Heap_packet *packet, uint32_t stack)
{
    struct model *model = judge->model;
    return selection_has_packet(model->selection, packet) &&
           selection_has_stack(model->selection, &model->tree, stack, &model->selected_frames);
}

static void judge_unknown(void *context, const struct address_story *story,
                          const Heap_packet *packet)
{
    struct free_judge *judge = context;
    bool is_double = story->release.time && !story->is_inside;
    /* Its first free may be that of a block which it has inherited, or had before the attach. */
    if (!is_double && !story->is_inside &&
        (judge->model->processes[judge->process].began_in_mid_life ||
         process_was_forked(judge->source)))
        return;
    judge->wrong_count++;
    struct wrong_free wrong = {
        .fault = is_double ? FAULT_DOUBLE : FAULT_INVALID,
        .calls[STEP_ALLOCATION] = call_of(judge, &story->allocation),
        .calls[STEP_FIRST_FREE] =
            is_double ? call_of(judge, &story->release) : (struct free_call){0},
        .block_size = story->allocation.size,
        .offset = story->is_inside ? story->address - story->allocation.address : 0,
    };
    if (story->allocation.time
            ? is_selected(judge, &story->allocation, wrong.calls[STEP_ALLOCATION].stack)
            : is_selected(judge, packet, call_of(judge, packet).stack))
        report(judge, wrong, packet);
}

/* Nearly all forked children free inherited blocks, and a second reading would double their cost.
 */
static bool deserves_reading(const struct free_judge *judge)
{
    enum exp_end end = judge->source->control.end;
    return !process_was_forked(judge->source) || judge->model->judges_every_free ||
           (end != EXP_END_EXIT && end != EXP_END_EXEC && !judge->source->running);
}

uint64_t free_judge_end(struct free_judge *judge)
{
    struct model_process *process = &judge->model->processes[judge->process];
    process->gap_in_frees = gap_in_frees(judge->source);
    if (judge->unknown.count && !process->gap_in_frees && !process->hidden &&
        deserves_reading(judge))
        address_stories_read(judge->source, &judge->unknown, judge->last_unknown_time,
                             judge_unknown, judge);
    id_map_clear(&judge->unknown);
    return judge->wrong_count;
}
