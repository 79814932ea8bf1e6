#include "analyzer/replay/statistics_history.h"

/* With fewer notes of a process at work, a leak and a table look the same. */
enum { LEAST_BUSY_NOTES = 8, LARGE_LIBRARY_PLACE = 1 << 20 };
/* But what a process took in its first second and the first quarter of its life is start-up. */
#define LONGEST_START_UP UINT64_C(1000000000)

/* A script's place is a single line here, so an import shows only by the importer's lines, or by
 * many new places. What libraries do meanwhile is no work. */
static uint64_t estimate_new_work(struct statistics *own, const struct exp_stats_place *places,
                                  size_t count)
{
    enum { NEW_PLACES_OF_AN_IMPORT = 8, SHARE_OF_IMPORTER = 10 };
    uint64_t work[PART_SCRIPT + 1] = {0};
    size_t known_places = own->place_count;
    for (size_t i = 0; i < count; i++) {
        const struct exp_stats_place *now = &places[i];
        struct stated_place *place = find_place(own, now);
        struct amount added = minus(amount_of(now->allocations, now->bytes), place->counted);
        amount_add(&place->counted, added);
        if (added.blocks > 0)
            work[own->heap->origins[place->origin].part] +=
                own->heap->stretches.sample_bytes ? estimated_work(added)
                                                  : whole_blocks((uint64_t)added.blocks);
    }
    own->is_loading =
        work[PART_LOADING] > work[PART_LIBRARY] / SHARE_OF_IMPORTER ||
        (own->place_count - known_places >= NEW_PLACES_OF_AN_IMPORT && work[PART_RUNTIME]);
    return work[PART_SCRIPT] + (own->is_loading ? 0 : work[PART_LIBRARY] + work[PART_NATIVE]);
}

/* What came before the first note has no history, so the stretches begin after it. */
void history_count_work(struct statistics *own, uint64_t work, const struct exp_stats_place *places,
                        size_t count)
{
    struct stretches *stretches = &own->heap->stretches;
    uint64_t by_places =
        stretches->sample_bytes || own->may_run_script ? estimate_new_work(own, places, count) : 0;
    if (stretches->sample_bytes || own->heap->runs_script)
        work = stretches->work + by_places;
    if (work <= stretches->work)
        return;
    own->busy_notes++;
    stretches->work = work;
    if (work > stretches->next_work)
        stretches_advance(stretches, model_time(own->heap, own->time), own->heap->origins,
                          own->heap->origin_count);
}

bool history_is_too_short(const struct statistics *own, const struct stated_place *place,
                          uint64_t end_time)
{
    uint64_t start = own->member->source->control.start_time;
    /* A script's lines begin late, after its interpreter's start and its imports. */
    enum stack_part part = own->heap->origins[place->origin].part;
    bool is_late = part == PART_SCRIPT ||
                   (part == PART_LIBRARY && place->booked.live.bytes >= LARGE_LIBRARY_PLACE);
    return own->busy_notes - (is_late ? place->notes_before : 0) < LEAST_BUSY_NOTES &&
           !process_of(own)->is_brief && place->booked.live.bytes >= LEAST_RISE &&
           place->booked.allocated.blocks >= LEAST_STEPS * ONE_BLOCK &&
           (own->heap->stretches.lacks_start_up ||
            above(place->rise_time, start) > MIN(LONGEST_START_UP, above(end_time, start) / 4));
}
