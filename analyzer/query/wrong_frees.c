#include "analyzer/query/wrong_frees.h"

#include <stdlib.h>

static const char *const fault_words[FAULT_COUNT][2] = {
    [FAULT_DOUBLE] = {"double_free", "double free"},
    [FAULT_INVALID] = {"invalid_free", "invalid free"},
    [FAULT_MISMATCHED] = {"mismatched_free", "mismatched free"},
};

const char *fault_name(enum free_fault fault)
{
    return fault_words[fault][0];
}

const char *fault_title(enum free_fault fault)
{
    return fault_words[fault][1];
}

static int compare_wrong_frees(const void *left, const void *right)
{
    const struct wrong_free *a = left, *b = right;
    if (a->fault != b->fault)
        return (int)a->fault - (int)b->fault;
    return a->count != b->count ? (a->count > b->count ? -1 : 1)
                                : (a->time > b->time) - (a->time < b->time);
}

struct wrong_free *wrong_frees_ranked(const struct model *model)
{
    struct wrong_free *copy = mem_zeroed(model->wrong_free_count, sizeof *copy);
    for (size_t i = 0; i < model->wrong_free_count; i++)
        copy[i] = model->wrong_frees[i];
    qsort(copy, model->wrong_free_count, sizeof *copy, compare_wrong_frees);
    return copy;
}

struct culprit wrong_free_culprit(struct findings *found, const struct wrong_free *wrong)
{
    uint32_t stack = wrong->calls[STEP_ALLOCATION].stack;
    stack = stack ? stack : wrong->calls[STEP_WRONG_FREE].stack;
    if (!stack)
        stack = call_tree_push(&found->model->tree, STACK_EMPTY, FRAME_NO_STACK);
    return stack_culprit(found, stack, wrong->count, wrong->count);
}
