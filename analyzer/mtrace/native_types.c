#include "analyzer/mtrace/native_types.h"

#include "analyzer/query/folding.h"
#include "analyzer/replay/stack_loader.h"

#include <stdlib.h>

/* Two more types follow the functions: that of all the others, and that of the mappings. */
enum { MAX_FUNCTIONS = UINT16_MAX - 2 };

struct candidate {
    uint64_t calls;
    size_t number; /* of its name */
    uint16_t type; /* 0 if it is folded */
};

struct native_types {
    struct call_tree tree;
    struct folding folding;
    struct stack_loader *loader;
    struct string_set names;
    struct candidate *functions; /* numbered like the names */
    size_t function_count;
    struct id_map by_stack; /* a function's number, plus 1 */
    struct candidate *ranking;
    uint16_t ranked_count;
};

static struct candidate *function_of(struct native_types *types, const Heap_packet *packet)
{
    uint64_t known = id_map_get(&types->by_stack, packet->stack);
    if (known)
        return &types->functions[known - 1];
    uint32_t stack = stack_loader_find(types->loader, packet->stack, packet->time);
    struct frame_walk walk = place_walk(&types->folding, stack);
    struct source_frame place;
    size_t number =
        string_set_add(&types->names, frame_walk_next(&walk, &place) ? place.label : "");
    if (number == types->function_count)
        MEM_APPEND(types->functions, types->function_count)->number = number;
    id_map_put(&types->by_stack, packet->stack, number + 1);
    return &types->functions[number];
}

static bool count_calls(void *context, const struct exp_batch *batch, struct exp_error *error)
{
    (void)error;
    for (size_t i = 0; i < batch->count; i++) {
        const Heap_packet *packet = &batch->packets[i];
        if (exp_flags_kind(packet->flags) == EXP_KIND_MALLOC &&
            (packet->type == EXP_HEAP_ALLOC || packet->type == EXP_HEAP_REALLOC))
            function_of(context, packet)->calls++;
    }
    return true;
}

static int most_calls_first(const void *left_item, const void *right_item)
{
    const struct candidate *left = left_item, *right = right_item;
    if (left->calls != right->calls)
        return left->calls > right->calls ? -1 : 1;
    return left->number < right->number ? -1 : 1;
}

static void rank(struct native_types *types)
{
    size_t count = types->function_count;
    types->ranking = mem_zeroed(count + 1, sizeof *types->ranking);
    for (size_t i = 0; i < count; i++)
        types->ranking[i] = types->functions[i];
    qsort(types->ranking, count, sizeof *types->ranking, most_calls_first);
    types->ranked_count = count < MAX_FUNCTIONS ? count : MAX_FUNCTIONS;
    for (size_t i = 0; i < types->ranked_count; i++)
        types->functions[types->ranking[i].number].type = i + 1;
}

struct native_types *native_types_create(struct mtrace_export *export, struct exp_error *error)
{
    struct native_types *types = mem_zeroed(1, sizeof *types);
    call_tree_init(&types->tree);
    types->folding.tree = &types->tree;
    types->loader = stack_loader_create(&types->tree, export->process);
    struct mtrace_export so_far = {.process = export->process, .output = export->output};
    if (!mtrace_export_packets(&so_far, count_calls, types, &(uint64_t){0}, error)) {
        native_types_destroy(types);
        return NULL;
    }
    rank(types);
    const char *problem;
    for (size_t i = 0; (problem = sym_problem(types->tree.symbolizer, i)); i++)
        string_list_add(&export->warnings, problem);
    return types;
}

void native_types_destroy(struct native_types *types)
{
    stack_loader_destroy(types->loader);
    folding_deinit(&types->folding);
    call_tree_deinit(&types->tree);
    string_set_clear(&types->names);
    id_map_clear(&types->by_stack);
    free(types->functions);
    free(types->ranking);
    free(types);
}

uint16_t native_types_count(const struct native_types *types)
{
    return types->ranked_count + 1;
}

const char *native_types_name(const struct native_types *types, uint16_t type)
{
    return type > types->ranked_count ? "(other functions)"
                                      : types->names.list.items[types->ranking[type - 1].number];
}

uint16_t native_types_of(struct native_types *types, const Heap_packet *allocation)
{
    uint16_t type = function_of(types, allocation)->type;
    return type ? type : native_types_count(types);
}
