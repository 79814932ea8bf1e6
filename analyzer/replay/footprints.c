#include "analyzer/replay/footprints.h"

#include <math.h>

#define LONGEST_EXIT UINT64_C(1000000000)
/* So much of a process's files may well be its binaries, which nobody expects in the heap. */
#define USUAL_CODE (UINT64_C(32) << 20)

/* A process that keeps this share of its peak to the end did not tear its heap down. */
enum { KEPT_SHARE = 16 };

bool reading_counts_twice(const struct exp_memory_reading *reading)
{
    const struct exp_memory_range *ranges = reading->ranges;
    for (size_t i = 1; i < reading->header.range_count; i++)
        if (ranges[i].address < ranges[i - 1].address + ranges[i - 1].size)
            return true;
    return false;
}

/* The heap, which explained the process's size, is falling at a pace that the exit soon ends, or it
 * has fallen and the exit is near. */
static bool is_teardown(struct footprint_watch *watch, const struct model_process *process,
                        const struct model_reading *reading, struct footprint now, uint64_t end)
{
    uint64_t peak = process->levels[EXP_KIND_MALLOC].peak, left = end - MIN(end, now.time);
    uint64_t life = end - MIN(end, process->start_time);
    bool is_falling = now.live < watch->live - watch->live / 16;
    watch->live = now.live;
    watch->steady_time = is_falling ? watch->steady_time : now.time;
    if (!end || now.resident / 4 >= peak || now.live >= peak - peak / 16)
        return false;
    /* It was too big already, and its heap has not fallen since. */
    if (footprint_is_notable(process->widest_gap) && now.live >= process->widest_gap.live)
        return false;
    /* A process asks for a reading at a marker, and when all its own freeing is done. */
    if (reading->source->header.flags & EXP_READING_REQUESTED && now.live >= peak / KEPT_SHARE)
        return false;
    return left <= MIN(life / 8, LONGEST_EXIT) ||
           (is_falling && left / 4 <= now.time - watch->steady_time);
}

static bool is_wider(const struct model_reading *reading, struct footprint now,
                     struct footprint widest, uint64_t peak)
{
    if (!widest.resident || (footprint_is_notable(now) && !footprint_is_notable(widest)))
        return true;
    if (now.in_teardown && (footprint_is_notable(widest) || now.live < peak / 128))
        return false;
    /* Each costs the view `memory` a look at all live blocks, so small steps are passed over. */
    double gap = footprint_gap(now), before = footprint_gap(widest);
    double step = reading->source->header.flags & EXP_READING_REQUESTED ? 0 : fabs(before) / 32;
    /* A mapping is recorded when its call returns, so the earlier reading may have caught it while
     * it was being populated, and then cannot explain it. */
    return gap > before + step ||
           (gap >= before && (double)now.mapped > (double)widest.mapped + step);
}

/* After an attach the first reading may well have the widest gap, and it explains nothing. */
static bool shows_more_blocks(struct footprint now, struct footprint widest)
{
    return !footprint_is_notable(widest) && now.live > widest.live + widest.live / 16;
}

void footprints_note_mark(const struct footprint_watch *watch, struct model_process *process,
                          uint64_t mark)
{
    if (mark > watch->earlier_mark)
        process->highest_resident = MAX(process->highest_resident, mark);
}

void footprints_note_size(struct footprint_watch *watch, struct model_process *process,
                          const struct exp_reading_header *header, bool is_early)
{
    uint64_t resident = exp_memory_resident(header);
    bool is_attach = process->began_in_mid_life && !watch->has_reading;
    watch->has_reading = true;
    if (is_attach)
        watch->earlier_resident =
            resident - header->resident[EXP_MEMORY_PROFILER] - header->resident[EXP_MEMORY_SHARED];
    if (is_attach || is_early)
        watch->earlier_mark = MAX(header->peak_resident, resident);
    if (is_early)
        return;
    /* The kernel's mark is read first, and the process may grow meanwhile. */
    process->highest_resident = MAX(process->highest_resident, resident);
    footprints_note_mark(watch, process, header->peak_resident);
}

void footprints_judge(struct footprint_watch *watch, struct model *model,
                      struct model_reading *reading, struct outlook outlook)
{
    struct model_process *process = &model->processes[reading->process];
    const struct level *levels = process->levels;
    struct footprint now = {.time = reading->time,
                            .resident = reading->resident,
                            .live = process_held_bytes(process),
                            .mapped = levels[EXP_KIND_MMAP].live,
                            .is_bygone = outlook.is_bygone && !model->selection->at};
    const uint64_t *parts = reading->source->header.resident;
    uint64_t code = MIN(parts[EXP_MEMORY_FILES], USUAL_CODE);
    now.excused = MIN(now.resident, parts[EXP_MEMORY_SHARED] + MAX(code, watch->earlier_resident));
    if (model->selection->at) {
        reading->is_telling =
            reading->source->header.time >= watch->last_before_moment && outlook.is_there_then;
    } else {
        now.in_teardown = is_teardown(watch, process, reading, now, outlook.end);
        reading->is_telling =
            is_wider(reading, now, process->widest_gap, levels[EXP_KIND_MALLOC].peak) ||
            (process->began_in_mid_life && shows_more_blocks(now, process->widest_gap));
    }
    if (reading->is_telling)
        process->widest_gap = now;
}

void footprints_end(struct model_process *process)
{
    const struct level *level = &process->levels[EXP_KIND_MALLOC];
    struct footprint *widest = &process->widest_gap;
    if (level->live >= level->peak / KEPT_SHARE && process_held_bytes(process) >= widest->live / 2)
        widest->in_teardown = false;
}
