#include "analyzer/replay/process_heap.h"

#include "analyzer/replay/gaps.h"
#include "analyzer/replay/heap_forks.h"
#include "analyzer/replay/plain_run.h"
#include "analyzer/replay/script_work.h"

#include <stdlib.h>

/* Where threads take turns quickly, it costs more to begin and end a plain run than it saves. */
enum { SHORTEST_RUN = 4, PAUSE_AFTER_SHORT_RUN = 16 };

/* Why a block leaves, for range_set's handler. */
struct departure {
    struct space *space;
    enum model_change change;
    const Heap_packet *packet;
};

struct process_heap *process_heap_create(struct model *model, uint32_t process,
                                         struct exp_process *source, uint64_t start_time)
{
    struct process_heap *heap = mem_zeroed(1, sizeof *heap);
    heap->model = model;
    heap->source = source;
    heap->process = process;
    heap->start_time = start_time;
    if (model->processes[process].hidden)
        heap->unseen = mem_zeroed(1, sizeof *heap->unseen);
    heap->filters = heap->unseen || selection_hides_blocks(model->selection);
    heap->window_start = model->experiments[model->processes[process].experiment].window.from;
    heap->stretches.from = heap->window_start;
    heap->stretches.sample_bytes = source->sample_bytes;
    heap->stretches.lacks_start_up =
        model->processes[process].began_in_mid_life && !process_was_forked(source);
    heap->tells_earlier_frees = tells_earlier_frees(source);
    heap->loader = stack_loader_create(&model->tree, source);
    heap->judge =
        (struct free_judge){model, process, source, heap->loader, .start_time = start_time};
    for (enum exp_kind kind = 0; kind < EXP_KIND_COUNT; kind++)
        heap->spaces[kind] =
            (struct space){.heap = heap,
                           .kind = kind,
                           .blocks.has_tags = model->tags_blocks[kind],
                           .ledger = heap->unseen ? heap->unseen : &model->ledgers[kind]};
    return heap;
}

static uint32_t find_origin(struct process_heap *heap, uint32_t site)
{
    struct model *model = heap->model;
    uint64_t number = dense_map_get(&heap->origin_numbers, site);
    if (number)
        return (uint32_t)(number - 1);
    *MEM_APPEND(heap->origins, heap->origin_count) = (struct origin){
        .site = site,
        .hidden = !selection_has_stack(model->selection, &model->tree, model->sites[site].stack,
                                       &model->selected_frames),
    };
    dense_map_put(&heap->origin_numbers, site, heap->origin_count);
    script_work_admit(heap, &heap->origins[heap->origin_count - 1]);
    return (uint32_t)(heap->origin_count - 1);
}

static uint32_t load_origin(struct space *space, const Heap_packet *packet, bool file_backed)
{
    struct process_heap *heap = space->heap;
    if (packet->time > heap->sites_valid_until)
        for (size_t i = 0; i < EXP_KIND_COUNT * 2; i++)
            dense_map_clear(&heap->spaces[i / 2].origins[i % 2]);
    uint32_t stack = stack_loader_find(heap->loader, packet->stack, packet->time);
    heap->sites_valid_until = stack_loader_valid_until(heap->loader);
    uint32_t origin = find_origin(heap, model_site(heap->model, stack, space->kind, file_backed));
    dense_map_put(&space->origins[file_backed], packet->stack, origin + 1);
    return origin;
}

uint32_t process_heap_origin(struct process_heap *heap, uint64_t stack, uint64_t time)
{
    struct space *space = &heap->spaces[EXP_KIND_MALLOC];
    uint64_t number = dense_map_get(&space->origins[false], stack);
    return number ? (uint32_t)(number - 1)
                  : load_origin(space, &(Heap_packet){.stack = stack, .time = time}, false);
}

static uint32_t add_cohort(struct space *space, uint32_t id)
{
    struct process_heap *heap = space->heap;
    struct model *model = heap->model;
    if (!id_map_get(&space->threads, id)) {
        *MEM_APPEND(model->threads, model->thread_count) =
            (struct model_thread){.process = heap->process, .id = id, .kind = (uint8_t)space->kind};
        id_map_put(&space->threads, id, model->thread_count);
    }
    uint32_t thread = (uint32_t)(id_map_get(&space->threads, id) - 1);
    uint32_t cohort = heap_add_cohort(
        heap, (struct cohort){thread, .forks = heap->forks, .work = heap->stretches.work});
    id_map_put(&space->cohorts, id, cohort + 1);
    return cohort;
}

HOT uint32_t cohort_of(struct space *space, uint32_t thread)
{
    if (space->last_thread != thread + UINT64_C(1)) {
        uint64_t number = id_map_get(&space->cohorts, thread);
        space->last_cohort = unlikely(!number) ? add_cohort(space, thread) : (uint32_t)(number - 1);
        space->last_thread = thread + UINT64_C(1);
    }
    return space->last_cohort;
}

static void apply_filters(const struct process_heap *heap, struct block *block,
                          const Heap_packet *packet)
{
    bool passes = !heap->unseen && !heap->origins[block->origin].hidden &&
                  selection_has_packet(heap->model->selection, packet);
    block->is_early = passes && model_time(heap, packet->time) < heap->window_start;
    block->hidden = !passes || block->is_early;
}

/* In its place: to copy bit fields just after setting them stalls the processor. */
HOT void describe_block(struct block *block, struct space *space, const Heap_packet *packet,
                        bool file_backed)
{
    uint64_t number = dense_map_get(&space->origins[file_backed], packet->stack);
    bool known = number && packet->time <= space->heap->sites_valid_until;
    uint32_t origin =
        unlikely(!known) ? load_origin(space, packet, file_backed) : (uint32_t)(number - 1);
    uint32_t cohort = cohort_of(space, packet->thread);
    *block = (struct block){
        .address = packet->address,
        .size = packet->size,
        .origin = origin,
        .family = family_of(exp_flags_entry(packet->flags)),
        .cohort = cohort,
        .sampled = (packet->flags & EXP_FLAG_SAMPLED) != 0,
    };
    if (unlikely(space->heap->filters))
        apply_filters(space->heap, block, packet);
}

static bool is_selected(struct space *space, const Heap_packet *packet)
{
    struct block block = {0};
    if (space->heap->filters)
        describe_block(&block, space, packet, false);
    return !block.hidden;
}

static void note_mismatch(struct space *space, struct block block, const Heap_packet *packet)
{
    struct process_heap *heap = space->heap;
    if (space->kind == EXP_KIND_MALLOC && (!block.hidden || block.is_early))
        free_judge_mismatch(&heap->judge, heap->origins[block.origin].site, block.family,
                            block.size, packet);
}

static enum inherited_release release_inherited(const struct process_heap *heap,
                                                const Heap_packet *packet)
{
    return heap->release_inherited ? heap->release_inherited(heap->family, packet)
                                   : RELEASED_UNKNOWN;
}

static bool release_unknown(struct space *space, const Heap_packet *packet)
{
    struct process_heap *heap = space->heap;
    if (!released_address(packet))
        return !heap->filters;
    enum inherited_release released = release_inherited(heap, packet);
    if (released == RELEASED_BLOCK)
        return true;
    if (space->kind == EXP_KIND_MALLOC)
        free_judge_unknown(&heap->judge, released_address(packet), packet->time);
    if (heap->tells_earlier_frees && released == RELEASED_UNKNOWN) {
        space->earlier_frees++;
        space->ledger->earlier_frees++;
    } else {
        space->unknown_frees++;
        space->ledger->unknown_frees++;
    }
    return !heap->filters;
}

static void note_generation(struct process_heap *heap, const Heap_packet *packet)
{
    enum exp_kind kind = exp_flags_kind(packet->flags);
    heap->model->processes[heap->process].generation = packet->size;
    collections_note_start(&heap->collections, kind, heap->stretches.work);
    heap->collections.frees_malloc_blocks |= kind == EXP_KIND_MALLOC && heap->runs_script;
}

/* Returns whether the call counts: under a filter, only that on a selected block does. */
HOT bool release(struct space *space, uint64_t address, const Heap_packet *packet)
{
    const struct block *block = live_table_find(&space->blocks, address);
    if (!block)
        return release_unknown(space, packet);
    space_depart(space, block, space_weigh(space, block, CHANGE_FREED), CHANGE_FREED, packet);
    space_bury(space, block);
    if (unlikely(space->kind == EXP_KIND_JAVA))
        collections_note_free(&space->heap->collections, space->heap->cohorts[block->cohort].work,
                              space->heap->stretches.work, packet->time);
    if (unlikely(block->family != family_of(exp_flags_entry(packet->flags))))
        note_mismatch(space, *block, packet);
    bool counts = !block->hidden;
    live_table_remove(&space->blocks, block);
    return counts;
}

static void overwrite(struct space *space, const struct block *block, const Heap_packet *packet)
{
    /* gprofng's realloc does not name its old block; at the same address it is this one. */
    bool resized = packet->type == EXP_HEAP_REALLOC && !space->heap->source->format_version;
    enum model_change change = resized ? CHANGE_FREED : CHANGE_OVERWRITTEN;
    space->ledger->doubly_allocated += !resized;
    space_depart(space, block, space_weigh(space, block, change), change, packet);
}

HOT void allocate(struct space *space, const Heap_packet *packet)
{
    struct block *slot = live_table_claim(&space->blocks, packet->address);
    if (unlikely(slot->address))
        overwrite(space, slot, packet);
    describe_block(slot, space, packet, false);
    if (space->kind == EXP_KIND_MALLOC || space->kind == EXP_KIND_POOL)
        territory_note(&space->territory, packet->address, packet->size);
    space_arrive(space, slot, packet);
}

static void range_departs(void *context, const struct range *taken, unsigned remainders)
{
    const struct departure *departure = context;
    struct block block = block_of(taken);
    space_depart(departure->space, &block, range_amount(taken, remainders), departure->change,
                 departure->packet);
}

static void map_range(struct space *space, const Heap_packet *packet)
{
    struct departure departure = {space, CHANGE_OVERWRITTEN, packet};
    range_set_remove(&space->mappings, packet->address, packet->size, range_departs, &departure);
    bool remaps_file =
        id_map_remove(&space->remapping_files, packet->thread) && (packet->flags & EXP_FLAG_PAIRED);
    struct block block;
    describe_block(&block, space, packet, remaps_file || (packet->flags & EXP_FLAG_FILE_BACKED));
    block.sampled = false;
    block.size = MIN(block.size, UINT64_MAX - block.address);
    if (block.size == 0)
        return;
    range_set_add(&space->mappings, range_of(&block));
    for (size_t kind = 0; space->kind == EXP_KIND_MMAP && kind < EXP_KIND_COUNT; kind++)
        territory_forget(&space->heap->spaces[kind].territory, block.address, block.size);
    space_arrive(space, &block, packet);
}

/* A size of 0 stands for the whole mapping. False if nothing was mapped there. */
static bool remove_range(struct space *space, const Heap_packet *packet)
{
    struct range range = {.start = packet->address, .size = packet->size};
    const struct range *found = range_set_find(&space->mappings, range.start);
    if (found && range.size == 0)
        range = *found;
    return range_set_remove(&space->mappings, range.start, range.size, range_departs,
                            &(struct departure){space, CHANGE_FREED, packet});
}

/* Returns what release does. */
static bool unmap_range(struct space *space, const Heap_packet *packet)
{
    const struct range *found = range_set_find(&space->mappings, packet->address);
    struct process_heap *heap = space->heap;
    bool counts = found ? !block_of(found).hidden : !heap->filters;
    if (found && (packet->flags & EXP_FLAG_PAIRED) &&
        heap->model->sites[heap->origins[block_of(found).origin].site].file_backed)
        id_map_put(&space->remapping_files, packet->thread, true);
    bool is_inherited = !found && release_inherited(heap, packet) == RELEASED_BLOCK;
    /* The loader and libc map much that we never see, so this is never unexpected. */
    if (!remove_range(space, packet) && !is_inherited)
        ++*(heap->tells_earlier_frees ? &space->ledger->earlier_frees
                                      : &space->ledger->unknown_frees);
    return counts || is_inherited;
}

HOT void apply(struct process_heap *heap, const Heap_packet *packet)
{
    uint32_t type = packet->type, flags = packet->flags;
    if (unlikely(exp_flags_kind(flags) >= EXP_KIND_COUNT || type > EXP_HEAP_UNMAP)) {
        if (type == EXP_HEAP_GENERATION)
            note_generation(heap, packet);
        return;
    }
    struct space *space = &heap->spaces[exp_flags_kind(flags)];
    bool releases = type == EXP_HEAP_FREE || type == EXP_HEAP_UNMAP;
    if (unlikely((flags & EXP_FLAG_FAILED) ||
                 (!packet->address && !releases && type != EXP_HEAP_MAP))) {
        space->ledger->failed_calls[exp_flags_entry(flags)] += is_selected(space, packet);
        return;
    }
    if (releases) {
        bool counts = type == EXP_HEAP_FREE ? release(space, packet->address, packet)
                                            : unmap_range(space, packet);
        /* A pair is one call, which its second packet counts. */
        space->ledger->calls[exp_flags_entry(flags)] += counts && !(flags & EXP_FLAG_PAIRED);
    } else if (unlikely(type == EXP_HEAP_MAP)) {
        map_range(space, packet);
    } else {
        if (type == EXP_HEAP_REALLOC)
            release(space, packet->old_address, packet);
        allocate(space, packet);
    }
}

void process_heap_apply(struct process_heap *heap, const Heap_packet *packets, size_t count)
{
    heap_find_levels(heap);
    const struct live_table *busiest = &heap->spaces[EXP_KIND_MALLOC].blocks;
    if (heap->spaces[EXP_KIND_JAVA].blocks.mask > busiest->mask)
        busiest = &heap->spaces[EXP_KIND_JAVA].blocks;
    const Heap_packet *next = packets, *end = packets + count;
    while (next < end) {
        struct plain_run_end run = plain_run_apply(heap, next, end);
        size_t pause = run.next - next < SHORTEST_RUN ? PAUSE_AFTER_SHORT_RUN : 1;
        next = run.next;
        if (run.has_released) {
            allocate(&heap->spaces[exp_flags_kind(next->flags)], next);
            next++;
            pause--;
        }
        for (; pause && next < end; pause--, next++) {
            live_table_look_ahead(busiest, next, end);
            apply(heap, next);
        }
    }
    if (count)
        heap->last_time = packets[count - 1].time;
}

void process_heap_release_by_heir(struct process_heap *heap, const Heap_packet *packet,
                                  bool is_last_copy)
{
    struct space *space = &heap->spaces[exp_flags_kind(packet->flags)];
    const struct block *block;
    heap_find_levels(heap);
    if (packet->type == EXP_HEAP_UNMAP) {
        remove_range(space, packet);
    } else if ((block = live_table_find(&space->blocks, released_address(packet)))) {
        space_depart(space, block, space_weigh(space, block, CHANGE_FREED), CHANGE_FREED, packet);
        if (!is_last_copy)
            space_bury(space, block);
        live_table_remove(&space->blocks, block);
    }
}

bool process_heap_find(const struct process_heap *heap, enum exp_kind kind, uint64_t address,
                       struct live_block *found)
{
    const struct block *block = live_table_find(&heap->spaces[kind].blocks, address);
    const struct range *range =
        block ? NULL : range_set_find(&heap->spaces[kind].mappings, address);
    if (block || range)
        *found = heap_describe(heap, block ? *block : block_of(range));
    return block || range;
}
