#include "analyzer/replay/outside_survey.h"

#include "analyzer/replay/gaps.h"
#include "analyzer/replay/heap_forks.h"

#include <stdlib.h>

/* glibc's heaps for threads start at multiples of this, and are no larger. */
#define GLIBC_HEAP_SIZE (UINT64_C(64) << 20)
/* Blocks of so many times the mean between samples are not all missed. */
enum { SURE_SAMPLES = 16 };

/* What is known to lie in one of the kernel's mappings. */
struct contents {
    uint64_t mapped;     /* by the program */
    uint64_t block_room; /* the most that blocks have ever covered */
    bool is_arena;
};

struct surveyor {
    const struct member *member;
    const struct exp_memory_reading *reading;
    struct contents contents[EXP_MEMORY_MAX_RANGES + 1]; /* one more for what is not listed */
    uint64_t mapped_resident[EXP_MEMORY_MAX_RANGES];
    /* By the frame that called mmap. */
    struct id_map allocators_calls, bytes_by_call;
    struct outside_survey result;
};

static void mark_territory(struct surveyor *surveyor, enum exp_kind kind)
{
    const struct territory *territory = &surveyor->member->heap->spaces[kind].territory;
    for (size_t i = 0; i < territory->count; i++) {
        const struct region *region = &territory->regions[i];
        if (!region->address)
            continue;
        struct contents *contents =
            &surveyor->contents[exp_reading_range_at(surveyor->reading, region->address)];
        contents->block_room += (UINT64_C(1) << REGION_SHIFT) + region->largest;
        contents->is_arena |= region->smallest < LEAST_MAPPED_BLOCK;
    }
}

/* From the caller of mmap on, unless that is in no binary. */
static uint32_t stack_of(const struct model *model, const struct live_block *mapping)
{
    uint32_t whole = model->sites[mapping->site].stack, code = stack_from_code(&model->tree, whole);
    return code ? code : whole;
}

static uint32_t call_of(const struct model *model, const struct live_block *mapping)
{
    return model->tree.nodes[stack_of(model, mapping)].frame;
}

/* Under `-j on` its objects are recorded, but have no addresses. */
static bool is_of_recorded_jvm(const struct process_heap *heap, const struct live_block *mapping)
{
    const struct call_tree *tree = &heap->model->tree;
    const struct frame *frame = stack_frame(tree, stack_of(heap->model, mapping));
    return heap->model->has_jvm && frame->type == FRAME_CODE &&
           strcmp(basename(tree->objects[frame->object].path), "libjvm.so") == 0;
}

/* An allocator gets its tables, and what has held no sample yet, by the same call as the rest. */
static void note_allocators_call(void *context, const struct live_block *mapping)
{
    struct surveyor *surveyor = context;
    const struct process_heap *heap = surveyor->member->heap;
    uint32_t call = call_of(heap->model, mapping);
    if (!id_map_get(&surveyor->allocators_calls, call) &&
        (territory_meets(&heap->spaces[EXP_KIND_MALLOC].territory, mapping->address,
                         mapping->size) ||
         territory_meets(&heap->spaces[EXP_KIND_POOL].territory, mapping->address, mapping->size) ||
         is_of_recorded_jvm(heap, mapping)))
        id_map_put(&surveyor->allocators_calls, call, true);
}

/* 0 from the first range on that lies beyond it. */
static uint64_t overlap_with(const struct surveyor *surveyor, size_t range,
                             const struct live_block *mapping)
{
    const struct exp_memory_reading *reading = surveyor->reading;
    return range < reading->header.range_count
               ? exp_range_overlap(&reading->ranges[range], mapping->address, mapping->size)
               : 0;
}

static void mark_mapping(void *context, const struct live_block *mapping)
{
    struct surveyor *surveyor = context;
    bool is_allocators =
        id_map_get(&surveyor->allocators_calls, call_of(surveyor->member->heap->model, mapping));
    size_t i = exp_reading_range_from(surveyor->reading, mapping->address);
    for (uint64_t overlap; (overlap = overlap_with(surveyor, i, mapping)); i++) {
        surveyor->contents[i].is_arena |= is_allocators;
        surveyor->contents[i].mapped += is_allocators ? 0 : overlap;
    }
}

static void charge_mapping(void *context, const struct live_block *mapping)
{
    struct surveyor *surveyor = context;
    const struct model *model = surveyor->member->heap->model;
    uint32_t call = call_of(model, mapping);
    if (id_map_get(&surveyor->allocators_calls, call))
        return;
    uint64_t bytes = id_map_get(&surveyor->bytes_by_call, call);
    size_t i = exp_reading_range_from(surveyor->reading, mapping->address);
    for (uint64_t overlap; (overlap = overlap_with(surveyor, i, mapping)); i++)
        bytes +=
            exp_range_share(&(struct exp_memory_range){.size = surveyor->contents[i].mapped,
                                                       .resident = surveyor->mapped_resident[i]},
                            overlap);
    if (bytes)
        id_map_put(&surveyor->bytes_by_call, call, bytes);
    struct outside_heap *sure = &surveyor->result.sure;
    if (bytes > sure->mapper_bytes) {
        sure->mapper_bytes = bytes;
        sure->mapper = stack_of(model, mapping);
    }
}

/* Whether any block in so many resident bytes would have left a mark in the territory. */
static bool would_show_blocks(const struct member *member, uint64_t resident)
{
    return !member->statistics && !process_was_forked(member->source) &&
           resident / SURE_SAMPLES >= member->source->sample_bytes;
}

static void sort_segment(struct surveyor *surveyor, const struct contents *contents,
                         uint64_t resident)
{
    bool is_exact = would_show_blocks(surveyor->member, 0) && !surveyor->member->first_reading;
    uint64_t allocators = is_exact ? MIN(resident, contents->block_room) : resident;
    surveyor->result.in_arenas += allocators;
    surveyor->result.sure.parts[OUTSIDE_SEGMENT] += resident - allocators;
}

static void sort_range(struct surveyor *surveyor, size_t index, uint64_t resident)
{
    const struct exp_memory_range *range = &surveyor->reading->ranges[index];
    const struct contents *contents = &surveyor->contents[index];
    struct outside_survey *result = &surveyor->result;
    /* The kernel joins neighbours that are alike. What can lie beside the mappings is taken to. */
    uint64_t beside = MIN(resident, range->size - MIN(range->size, contents->mapped));
    bool has_no_blocks = !contents->block_room && would_show_blocks(surveyor->member, beside);
    if (has_no_blocks && !contents->is_arena && contents->mapped)
        beside = resident - MIN(resident, exp_range_share(range, contents->mapped));
    result->sure.parts[OUTSIDE_MAPPED] += surveyor->mapped_resident[index] = resident - beside;
    enum outside_part part =
        range->flags & EXP_RANGE_AFTER_FILE ? OUTSIDE_STATIC_DATA : OUTSIDE_UNRECORDED;
    bool is_aligned = range->address % GLIBC_HEAP_SIZE == 0;
    if (range->flags & EXP_RANGE_BREAK) {
        sort_segment(surveyor, contents, beside);
    } else if (has_no_blocks && !contents->is_arena) {
        result->sure.parts[part] += beside;
    } else if (contents->is_arena || (is_aligned && range->size <= GLIBC_HEAP_SIZE)) {
        result->in_arenas += beside;
    } else {
        result->unsure[part] += beside;
        result->in_aligned += is_aligned ? beside : 0;
    }
}

struct outside_survey outside_survey_of(const struct member *member,
                                        const struct exp_memory_reading *reading)
{
    struct surveyor surveyor = {member, .reading = reading};
    mark_territory(&surveyor, EXP_KIND_MALLOC);
    mark_territory(&surveyor, EXP_KIND_POOL);
    heap_each_block(member->heap, EXP_KIND_MMAP, note_allocators_call, &surveyor);
    heap_each_block(member->heap, EXP_KIND_MMAP, mark_mapping, &surveyor);
    uint64_t unlisted = exp_reading_private(&reading->header);
    for (size_t i = 0; i < reading->header.range_count; i++) {
        uint64_t resident = MIN(unlisted, reading->ranges[i].resident);
        unlisted -= resident;
        sort_range(&surveyor, i, resident);
    }
    bool has_arena = surveyor.contents[reading->header.range_count].is_arena;
    *(has_arena ? &surveyor.result.in_arenas : &surveyor.result.unsure[OUTSIDE_UNRECORDED]) +=
        unlisted;
    heap_each_block(member->heap, EXP_KIND_MMAP, charge_mapping, &surveyor);
    id_map_clear(&surveyor.allocators_calls);
    id_map_clear(&surveyor.bytes_by_call);
    return surveyor.result;
}
