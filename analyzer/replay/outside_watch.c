#include "analyzer/replay/outside_watch.h"

#include "analyzer/replay/gaps.h"
#include "experiments/read/statistics.h"

#include <stdlib.h>

/* What a block may cost an allocator: so many times its size, and a header. */
#define MOST_ROUNDING 1.5
enum { LARGEST_HEADER = 32 };

/* A block is recorded when its call returns. A reading during the call already sees the pages that
 * the allocator has filled, as debugging allocators do. So a finding is judged again with the
 * blocks that come later, until a reading finds nothing. */
struct outside_doubt {
    struct outside_heap outside;
    struct outside_watch before;       /* the watch as it was before the judgement */
    struct exp_memory_reading reading; /* unless under live statistics */
};

void outside_watch_deinit(struct outside_watch *watch)
{
    free(watch->doubt);
    watch->doubt = NULL;
}

static struct model_process *process_of(const struct member *member)
{
    return &member->heap->model->processes[member->process];
}

static uint64_t above(uint64_t value, uint64_t base)
{
    return value - MIN(value, base);
}

static uint64_t unsure_bytes(const struct outside_survey *survey)
{
    return survey->unsure[OUTSIDE_STATIC_DATA] + survey->unsure[OUTSIDE_UNRECORDED];
}

static uint64_t possible_bytes(const struct outside_survey *survey)
{
    return outside_bytes(&survey->sure) + unsure_bytes(survey);
}

static void note_survivor(const struct exp_stats_block *block, void *territory)
{
    if (block->size < LEAST_MAPPED_BLOCK)
        territory_note(territory, block->address, block->size);
}

/* They are the only addresses that live statistics have. */
static void learn_survivors(struct outside_watch *watch, const struct member *member)
{
    struct exp_error ignored; /* the statistics report it */
    if (member->statistics && !watch->knows_survivors)
        exp_stats_each_block(member->source->directory, 0, note_survivor,
                             &member->heap->spaces[EXP_KIND_MALLOC].territory, &ignored);
    watch->knows_survivors = true;
}

static struct outside_survey survey_of(struct outside_watch *watch, const struct member *member,
                                       const struct exp_memory_reading *reading)
{
    const struct exp_reading_header *header = &reading->header;
    uint64_t anonymous = header->resident[EXP_MEMORY_ANONYMOUS];
    /* Most readings are too small to need a look. */
    if (exp_reading_private(header) < LEAST_OUTSIDE)
        return (struct outside_survey){.unsure[OUTSIDE_UNRECORDED] = anonymous,
                                       .in_arenas = header->resident[EXP_MEMORY_BREAK]};
    if (anonymous >= LEAST_OUTSIDE)
        learn_survivors(watch, member);
    return outside_survey_of(member, reading);
}

void outside_watch_measure(struct outside_watch *watch, const struct member *member,
                           const struct exp_memory_reading *reading)
{
    const struct exp_process *source = member->source;
    const struct exp_reading_header *header = &reading->header;
    if (source->stop.reason && header->time > source->stop.time)
        return;
    struct outside_survey survey = survey_of(watch, member, reading);
    survey.sure.time = model_time(member->heap, header->time);
    survey.sure.resident = exp_memory_resident(header) - header->resident[EXP_MEMORY_PROFILER];
    survey.sure.lacks_mappings = member->statistics != NULL;
    uint64_t unnamed = possible_bytes(&survey) - survey.sure.parts[OUTSIDE_MAPPED];
    if (!watch->has_reading &&
        (process_of(member)->began_in_mid_life || process_was_forked(source)))
        watch->earlier = watch->earlier_with_arenas = UINT64_MAX;
    watch->earlier = MIN(watch->earlier, unnamed);
    watch->earlier_with_arenas = MIN(watch->earlier_with_arenas, unnamed + survey.in_arenas);
    watch->has_reading = true;
    watch->has_segment = header->resident[EXP_MEMORY_BREAK] != 0;
    watch->least_unsure = MIN(watch->least_unsure, unsure_bytes(&survey));
    if (watch->fullest.sure.resident && possible_bytes(&survey) < possible_bytes(&watch->fullest))
        return;
    /* What the allocator had given back by the reading that makes way, it no longer has. */
    if (watch->fullest.sure.resident)
        watch->explained = MIN(watch->explained, unsure_bytes(&watch->fullest));
    watch->fullest = survey;
    watch->least_unsure = unsure_bytes(&survey);
}

static uint64_t cost_of(const struct space *space, uint64_t bytes)
{
    double blocks = (double)space->allocated.blocks / ONE_BLOCK;
    double headers = LARGEST_HEADER * blocks / MAX(1, (double)space->allocated.bytes);
    return (uint64_t)MIN(0x1p62, (double)bytes * (MOST_ROUNDING + MAX(0, headers)));
}

/* The most that the allocator can have outside its known arenas. It grows only by allocations. */
static uint64_t allowance_of(const struct outside_watch *watch, const struct member *member,
                             uint64_t live)
{
    const struct space *space = &member->heap->spaces[EXP_KIND_MALLOC];
    if (member->heap->filters)
        return UINT64_MAX;
    uint64_t grown = watch->explained + cost_of(space, above((uint64_t)space->allocated.bytes,
                                                             watch->allocated_before_reading));
    uint64_t at_peak = cost_of(space, process_of(member)->levels[EXP_KIND_MALLOC].peak);
    /* Allocators that use the heap segment keep their free space where it can be told. The others
     * may keep a peak's worth for each thread, and notes are too coarse to show since when. */
    if (watch->has_segment)
        grown = MIN(grown, above(at_peak, watch->fullest.in_arenas) + watch->fullest.in_aligned);
    else if (member->statistics)
        grown = MAX(grown, at_peak);
    return MAX(MAX(live, watch->live), grown);
}

/* Takes up to `bytes` from the parts that have no mapper, and gives how many it found. */
static uint64_t excuse(uint64_t *parts, uint64_t bytes)
{
    uint64_t left = bytes;
    for (int part = OUTSIDE_PART_COUNT - 1; part > OUTSIDE_MAPPED; part--) {
        uint64_t taken = MIN(left, parts[part]);
        parts[part] -= taken;
        left -= taken;
    }
    return bytes - left;
}

/* Otherwise blocks are missing, and a warning says so already. */
static bool has_all_blocks(const struct member *member)
{
    const struct exp_process *source = member->source;
    if (member->statistics ? process_has_event(source, "jvm_start")
                           : exp_has_parameter(source, "H", "off"))
        return false;
    return !process_lacks_calls(source) && !source->damage->list.count;
}

static bool is_finding(const struct member *member, const struct outside_heap *outside)
{
    uint64_t bytes = outside_bytes(outside);
    return bytes >= LEAST_OUTSIDE && bytes >= outside->live / 2 && has_all_blocks(member);
}

/* Gives what the blocks leave unexplained of the fullest survey, and uses that up. */
static struct outside_heap weigh(struct outside_watch *watch, const struct member *member)
{
    const struct space *space = &member->heap->spaces[EXP_KIND_MALLOC];
    struct outside_survey survey = watch->fullest;
    uint64_t live = process_held_bytes(process_of(member)) + space->hidden_bytes;
    uint64_t allocated = (uint64_t)space->allocated.bytes;
    if (survey.sure.resident) {
        /* mremap may have moved a block that is not recorded at its new address yet. */
        excuse(survey.sure.parts, above(watch->explained, unsure_bytes(&survey)));
        uint64_t explained = excuse(survey.unsure, allowance_of(watch, member, live));
        watch->explained = MIN(explained, watch->least_unsure);
        /* Under live statistics the reading lies somewhere between two judgements. */
        watch->allocated_before_reading = member->statistics ? watch->allocated : allocated;
        for (int part = 0; part < OUTSIDE_PART_COUNT; part++)
            survey.sure.parts[part] += survey.unsure[part];
        excuse(survey.sure.parts,
               MAX(watch->earlier, above(watch->earlier_with_arenas, survey.in_arenas)));
        survey.sure.live = live;
    }
    watch->fullest = (struct outside_survey){0};
    watch->live = live;
    watch->allocated = allocated;
    return survey.sure;
}

static uint64_t unmapped_bytes(const struct outside_heap *outside)
{
    return outside_bytes(outside) - outside->parts[OUTSIDE_MAPPED];
}

static void weigh_again(struct outside_doubt *doubt, const struct member *member)
{
    struct outside_watch watch = doubt->before;
    if (!member->statistics) {
        watch.fullest = outside_survey_of(member, &doubt->reading);
        watch.fullest.sure.resident = doubt->outside.resident;
    }
    struct outside_heap again = weigh(&watch, member);
    excuse(doubt->outside.parts, above(unmapped_bytes(&doubt->outside), unmapped_bytes(&again)));
}

static void show_largest(const struct outside_watch *watch, const struct member *member)
{
    const struct outside_heap *doubted = watch->doubt ? &watch->doubt->outside : NULL;
    process_of(member)->outside = doubted && is_finding(member, doubted) &&
                                          outside_bytes(doubted) > outside_bytes(&watch->confirmed)
                                      ? *doubted
                                      : watch->confirmed;
}

void outside_watch_review(struct outside_watch *watch, const struct member *member)
{
    if (!watch->doubt)
        return;
    weigh_again(watch->doubt, member);
    show_largest(watch, member);
}

void outside_watch_judge(struct outside_watch *watch, const struct member *member,
                         const struct exp_memory_reading *reading)
{
    outside_watch_review(watch, member);
    const struct outside_watch before = *watch;
    struct outside_heap outside = weigh(watch, member);
    if (!outside.resident)
        return;
    if (!is_finding(member, &outside)) {
        watch->confirmed = process_of(member)->outside;
        outside_watch_deinit(watch);
    } else if (outside_bytes(&outside) > outside_bytes(&process_of(member)->outside)) {
        watch->doubt = mem_resize(watch->doubt, 1, sizeof *watch->doubt);
        watch->doubt->outside = outside;
        watch->doubt->before = before;
        if (reading)
            watch->doubt->reading = *reading;
        show_largest(watch, member);
    }
}
