#include "analyzer/convert/mtrace/native_types.h"

#include "analyzer/symbols/symbols.h"
#include "experiments/layout.h"
#include "experiments/read/code_map.h"
#include "experiments/read/stacks.h"

#include <inttypes.h>
#include <stdlib.h>

/* Two more types follow the functions: that of all the others, and that of the mappings. */
enum { MAX_FUNCTIONS = UINT16_MAX - 2 };

struct function {
    uint64_t calls;
    size_t number; /* of its name */
    uint16_t type; /* 0 if it is folded */
};

struct native_types {
    struct exp_stacks *stacks;
    struct exp_code_map *map;
    struct symbolizer *symbolizer;
    char *archive;
    struct string_set names;
    struct function *functions; /* numbered like the names */
    size_t function_count;
    struct id_map by_stack; /* a function's number, plus 1 */
    struct function *ranking;
    uint16_t ranked_count;
};

static char *name_in_binary(struct native_types *types, const struct exp_region *region,
                            uint64_t address)
{
    struct sym_identity identity = {
        .path = region->name,
        .build_id = exp_attribute(region->element, "buildid"),
        .file_size = exp_attribute_number(region->element, "filesize", 0),
        .mtime = (int64_t)exp_attribute_number(region->element, "mtime", 0),
        .archive_dir = types->archive,
    };
    const struct sym_location *location = sym_resolve(
        sym_open(types->symbolizer, &identity), address - region->address + region->file_offset);
    const char *function = location->frames[0].function;
    return function ? mem_string(function)
                    : mem_format("%s+%#" PRIx64, basename(region->name), location->address);
}

/* The innermost frame that is not the allocator's entry point. */
static char *allocating_function(struct native_types *types, const Heap_packet *packet)
{
    uint64_t frames[2];
    size_t count = exp_stacks_frames(types->stacks, packet->stack, frames, COUNT_OF(frames));
    /* gprofng's first frame is its own malloc. */
    for (size_t i = types->map->process->format_version ? 0 : 1; i < count; i++) {
        const struct exp_region *region = exp_code_map_find(types->map, frames[i], packet->time);
        if (!region)
            break;
        if (!region->is_named_frame)
            return name_in_binary(types, region, frames[i]);
        if (!exp_attribute_is(region->element, "role", "entry"))
            return mem_string(region->name);
    }
    return mem_string("(unknown function)");
}

static struct function *function_of(struct native_types *types, const Heap_packet *packet)
{
    uint64_t known = id_map_get(&types->by_stack, packet->stack);
    if (known)
        return &types->functions[known - 1];
    char *name = allocating_function(types, packet);
    size_t number = string_set_add(&types->names, name);
    free(name);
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
    const struct function *left = left_item, *right = right_item;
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
    types->stacks = exp_stacks_load(export->process);
    types->map = exp_code_map_load(export->process);
    types->archive = mem_format("%s/" EXP_ARCHIVE_DIR, export->process->experiment->path);
    if (!(types->symbolizer = sym_create()))
        mem_exhausted();
    struct mtrace_export so_far = {.process = export->process, .output = export->output};
    if (!mtrace_export_packets(&so_far, count_calls, types, &(uint64_t){0}, error)) {
        native_types_destroy(types);
        return NULL;
    }
    rank(types);
    const char *problem;
    for (size_t i = 0; (problem = sym_problem(types->symbolizer, i)); i++)
        string_list_add(&export->warnings, problem);
    return types;
}

void native_types_destroy(struct native_types *types)
{
    exp_stacks_destroy(types->stacks);
    exp_code_map_destroy(types->map);
    sym_destroy(types->symbolizer);
    string_set_clear(&types->names);
    id_map_clear(&types->by_stack);
    free(types->archive);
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
