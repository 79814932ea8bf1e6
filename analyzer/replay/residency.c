#include "analyzer/replay/residency.h"

#include "analyzer/replay/heap_forks.h"
#include "analyzer/replay/listed_blocks.h"
#include "analyzer/replay/page_sums.h"
#include "experiments/read/statistics.h"

#include <stdlib.h>

enum { PAGE = 4096, FREE_BLOCKS_SURVEYED = 500000, EVENTS_PER_BLOCK_OUTGROWN = 16 };

/* One of the kernel's mappings, and what is known to lie in it. */
struct area {
    struct exp_memory_range range;
    uint64_t blocks, inherited, block_pages, inherited_pages, mapped, earlier; /* bytes */
    bool is_allocators;
};

struct survey {
    struct residency *residency;
    const struct exp_memory_reading *reading;
    const struct member *member;
    struct territory heritage; /* of the inherited blocks */
    struct area areas[EXP_MEMORY_MAX_RANGES];
    size_t count;
    struct area unlisted;        /* the anonymous mappings that the reading does not list */
    struct page_sums page_bytes; /* that are live, unless one block fills the page */
    bool is_inherited;           /* what is being counted */
};

static struct area *area_at(struct survey *survey, uint64_t address)
{
    size_t index = exp_reading_range_at(survey->reading, address);
    return index < survey->count ? &survey->areas[index] : &survey->unlisted;
}

/* What was resident at these addresses when the recording began in mid-life. */
static uint64_t resident_earlier(const struct survey *survey, uint64_t start, uint64_t size)
{
    const struct exp_memory_reading *first = survey->member->first_reading;
    uint64_t resident = 0;
    for (size_t i = first ? exp_reading_range_from(first, start) : 0;
         first && i < first->header.range_count; i++) {
        const struct exp_memory_range *range = &first->ranges[i];
        uint64_t overlap = exp_range_overlap(range, start, size);
        if (!overlap)
            break;
        resident += exp_range_share(range, overlap);
    }
    return resident;
}

/* A block's bytes on its first page, on the pages that it fills, and on the page after those. */
struct layout {
    uint64_t pages[2], bytes[2], whole;
};

static struct layout layout_of(const struct live_block *block)
{
    uint64_t head = MIN(block->size, PAGE - block->address % PAGE);
    uint64_t tail = (block->size - head) % PAGE;
    return (struct layout){{block->address / PAGE, (block->address + block->size) / PAGE},
                           {head, tail},
                           block->size - head - tail};
}

static void count_block(void *context, const struct live_block *block)
{
    struct survey *survey = context;
    /* A large block's first page may be a mapping of its own, too small to be listed. */
    struct area *area = area_at(survey, block->address + block->size / 2);
    *(survey->is_inherited ? &area->inherited : &area->blocks) += (uint64_t)block->amount.bytes;
    area->is_allocators = true;
    survey->residency->choice.blocks_surveyed++;
    struct layout layout = layout_of(block);
    area->block_pages += layout.whole;
    for (size_t i = 0; i < 2; i++) {
        if (!layout.bytes[i])
            continue;
        uint32_t *on_page = page_sum(&survey->page_bytes, layout.pages[i]);
        area->block_pages += *on_page ? 0 : PAGE;
        *on_page += (uint32_t)layout.bytes[i];
    }
}

/* Looking at the blocks of live statistics may add sites. */
static struct holding *holding_of(struct residency *residency, uint32_t site, bool is_inherited)
{
    while (residency->holding_count <= site) {
        size_t count = residency->holding_count;
        (void)MEM_APPEND(residency->heritage, count);
        (void)MEM_APPEND(residency->holdings, residency->holding_count);
    }
    return &(is_inherited ? residency->heritage : residency->holdings)[site];
}

static void count_inherited(void *context, const struct live_block *block)
{
    struct survey *survey = context;
    struct residency *residency = survey->residency;
    struct holding *holding = holding_of(residency, block->site, true);
    count_block(survey, block);
    territory_note(&survey->heritage, block->address, block->size);
    holding->blocks += whole_blocks((uint64_t)block->amount.blocks);
    holding->bytes += (uint64_t)block->amount.bytes;
    residency->inherited_bytes += (uint64_t)block->amount.bytes;
}

static void count_own(void *context, const struct live_block *block)
{
    struct survey *survey = context;
    count_block(survey, block);
    survey->residency->block_bytes += (uint64_t)block->amount.bytes;
}

static void hold(struct survey *survey, const struct live_block *block, uint64_t resident)
{
    if (block->hidden && !survey->is_inherited)
        return;
    struct holding *holding = holding_of(survey->residency, block->site, false);
    holding->blocks++;
    holding->bytes += block->size;
    holding->resident += resident;
}

static void charge_block(void *context, const struct live_block *block)
{
    struct survey *survey = context;
    /* Its neighbours may be earlier blocks. */
    if (survey->member->first_reading &&
        resident_earlier(survey, block->address - block->address % PAGE, PAGE))
        return;
    struct layout layout = layout_of(block);
    uint64_t share = layout.whole;
    for (size_t i = 0; i < 2; i++) {
        uint32_t on_page = layout.bytes[i] ? *page_sum(&survey->page_bytes, layout.pages[i]) : 0;
        share += on_page ? PAGE * (uint32_t)layout.bytes[i] / on_page : 0;
    }
    hold(survey, block, share);
}

static const struct territory *territory_of(const struct member *member)
{
    return &member->heap->spaces[EXP_KIND_MALLOC].territory;
}

static void count_mapping(void *context, const struct live_block *block)
{
    struct survey *survey = context;
    /* jemalloc and its like call mmap as the program does. */
    if (survey->residency->model->sites[block->site].file_backed ||
        territory_meets(territory_of(survey->member), block->address, block->size) ||
        territory_meets(&survey->heritage, block->address, block->size))
        return;
    uint64_t resident = 0;
    for (size_t i = exp_reading_range_from(survey->reading, block->address); i < survey->count;
         i++) {
        struct area *area = &survey->areas[i];
        uint64_t overlap = exp_range_overlap(&area->range, block->address, block->size);
        if (!overlap)
            break;
        area->mapped += overlap;
        resident += exp_range_share(&area->range, overlap);
    }
    hold(survey, block, resident);
}

static uint64_t take(uint64_t *from, uint64_t most)
{
    uint64_t taken = MIN(*from, most);
    *from -= taken;
    return taken;
}

/* The kernel counts shared pages by mapping. Those of inherited blocks are the likely ones. */
static void book_shared(struct residency *residency, const struct area *area, uint64_t inherited)
{
    double shared = (double)area->range.shared_pages * EXP_SHARED_PAGE_SIZE;
    uint64_t pages = residency->knows_pages ? MIN(area->inherited_pages, area->range.resident) : 0;
    if (inherited)
        residency->still_shared +=
            (uint64_t)((double)inherited * MIN(1, shared / (double)MAX(pages, inherited)));
    residency->knows_shared |= area->range.flags & EXP_RANGE_KNOWS_SHARED;
}

static void book_area(const struct survey *survey, const struct area *area, uint64_t *parts)
{
    uint64_t left = area->range.resident;
    parts[RESIDENT_MAPPINGS] +=
        take(&left, area->mapped ? exp_range_share(&area->range, area->mapped) : 0);
    parts[RESIDENT_BLOCKS] += take(&left, area->blocks);
    uint64_t inherited = take(&left, area->inherited);
    parts[RESIDENT_INHERITED] += inherited;
    book_shared(survey->residency, area, inherited);
    if (area->is_allocators || !(area->range.flags & EXP_RANGE_AFTER_FILE))
        parts[RESIDENT_EARLIER] += take(&left, area->earlier);
    if (survey->residency->knows_pages)
        parts[RESIDENT_BESIDE_BLOCKS] +=
            take(&left, area->block_pages - MIN(area->block_pages, area->blocks + area->inherited));
    if (area != &survey->unlisted && (area->is_allocators || area->range.flags & EXP_RANGE_BREAK))
        parts[survey->residency->knows_pages ? RESIDENT_FREE_PAGES : RESIDENT_BESIDE_BLOCKS] +=
            left;
    else
        parts[area->range.flags & EXP_RANGE_AFTER_FILE ? RESIDENT_STATIC_DATA
                                                       : RESIDENT_REMAINDER] += left;
}

static uint64_t unlisted_resident(const struct exp_memory_reading *reading)
{
    uint64_t left = exp_reading_private(&reading->header);
    for (size_t i = 0; i < reading->header.range_count; i++)
        take(&left, reading->ranges[i].resident);
    return left;
}

static void list_areas(struct survey *survey)
{
    const struct exp_memory_reading *reading = survey->reading;
    uint64_t left = exp_reading_private(&reading->header);
    survey->count = reading->header.range_count;
    for (size_t i = 0; i < survey->count; i++) {
        struct area *area = &survey->areas[i];
        area->range = reading->ranges[i];
        area->range.resident = take(&left, area->range.resident);
        area->earlier = resident_earlier(survey, area->range.address, area->range.size);
    }
    survey->unlisted.range.resident = left;
    if (survey->member->first_reading)
        survey->unlisted.earlier = unlisted_resident(survey->member->first_reading);
    for (const struct member *member = survey->member; member;
         member = member->fork ? member->parent : NULL) {
        const struct territory *territory = territory_of(member);
        for (size_t i = 0; i < territory->count; i++)
            area_at(survey, territory->regions[i].address)->is_allocators = true;
    }
}

static void survey_heap(struct survey *survey, const struct member *member)
{
    survey->is_inherited = true;
    member_each_inherited(member, EXP_KIND_MALLOC, count_inherited, survey);
    member_each_inherited(member, EXP_KIND_MMAP, count_mapping, survey);
    for (size_t i = 0; i < survey->count; i++)
        survey->areas[i].inherited_pages = survey->areas[i].block_pages;
    survey->is_inherited = false;
    heap_each_block(member->heap, EXP_KIND_MALLOC, count_own, survey);
    if (survey->residency->knows_pages)
        heap_each_block(member->heap, EXP_KIND_MALLOC, charge_block, survey);
    heap_each_block(member->heap, EXP_KIND_MMAP, count_mapping, survey);
}

/* Live statistics list only the blocks that have survived. The rest of the level that was noted is
 * laid where there is room: first beside those, then in other mappings. */
static void survey_statistics(struct survey *survey, const struct model_reading *reading)
{
    struct residency *residency = survey->residency;
    const struct model_process *process = &residency->model->processes[reading->process];
    survey->is_inherited = true;
    listed_each_inherited(reading->member, count_inherited, survey);
    survey->is_inherited = false;
    listed_each_block(reading->member, reading->source->header.time, count_own, survey);
    uint64_t level = process->levels[EXP_KIND_MALLOC].live - process->passed_bytes;
    uint64_t gone = level - MIN(level, residency->block_bytes);
    residency->block_bytes += gone;
    for (size_t i = 0; i < 2 * survey->count; i++) {
        struct area *area = &survey->areas[i < survey->count ? i : i - survey->count];
        bool is_heap = area->is_allocators || (area->range.flags & EXP_RANGE_BREAK);
        uint64_t resident = area->range.resident;
        if (is_heap == (i < survey->count))
            area->blocks += take(&gone, resident - MIN(resident, area->blocks + area->inherited));
    }
}

static bool is_to_be_surveyed(struct reading_choice *choice, const struct model *model,
                              const struct model_reading *reading)
{
    const struct model_process *process = &model->processes[reading->process];
    struct reading_name name = {process->experiment, process->pid, reading->source->header.time};
    if (choice->is_given)
        return name.pid == choice->best.pid && name.time == choice->best.time;
    if (!reading->is_telling || (choice->has_best && choice->process != reading->process &&
                                 !footprint_tells_more(process->widest_gap, choice->footprint)))
        return false;
    choice->has_best = true;
    choice->best = name;
    choice->process = reading->process;
    choice->footprint = process->widest_gap;
    uint64_t events = model->event_count;
    uint64_t earned = reading->is_outgrown ? events / EVENTS_PER_BLOCK_OUTGROWN : 2 * events;
    choice->is_best_surveyed = choice->blocks_surveyed <= FREE_BLOCKS_SURVEYED + earned;
    return choice->is_best_surveyed;
}

static void note_reading(void *context, const struct model_reading *reading)
{
    struct residency *residency = context;
    const struct model *model = residency->model;
    if (!is_to_be_surveyed(&residency->choice, model, reading))
        return;
    const uint64_t *measured = reading->source->header.resident;
    free(residency->holdings);
    free(residency->heritage);
    bool is_stated = exp_stats_is_all(reading->source->process);
    *residency = (struct residency){
        .model = model,
        .choice = residency->choice,
        .has_reading = true,
        .process = reading->process,
        .footprint = model->processes[reading->process].widest_gap,
        .reading = reading->source->header,
        .parts = {[RESIDENT_FILES] = measured[EXP_MEMORY_FILES],
                  [RESIDENT_SHARED] = measured[EXP_MEMORY_SHARED],
                  [RESIDENT_STACKS] = measured[EXP_MEMORY_STACKS],
                  [RESIDENT_PROFILER] = measured[EXP_MEMORY_PROFILER]},
        .knows_pages = !reading->source->process->sample_bytes && !is_stated,
    };
    struct survey survey = {residency, reading->source, .member = reading->member};
    list_areas(&survey);
    if (is_stated)
        survey_statistics(&survey, reading);
    else
        survey_heap(&survey, reading->member);
    for (size_t i = 0; i < survey.count; i++)
        book_area(&survey, &survey.areas[i], residency->parts);
    book_area(&survey, &survey.unlisted, residency->parts);
    page_sums_deinit(&survey.page_bytes);
    territory_clear(&survey.heritage);
}

struct residency *residency_create(struct model *model)
{
    struct residency *residency = mem_zeroed(1, sizeof *residency);
    residency->model = model;
    model_listen(model, (struct model_listener){.measured = note_reading, .context = residency});
    return residency;
}

struct residency *residency_create_for(struct model *model, struct reading_name reading)
{
    struct residency *residency = residency_create(model);
    residency->choice = (struct reading_choice){.is_given = true, .best = reading};
    return residency;
}

void residency_destroy(void *residency)
{
    struct residency *own = residency;
    free(own->holdings);
    free(own->heritage);
    free(own);
}
