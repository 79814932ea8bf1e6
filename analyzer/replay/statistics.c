#include "analyzer/replay/statistics.h"

#include "analyzer/replay/heap_forks.h"
#include "analyzer/replay/listed_blocks.h"
#include "analyzer/replay/statistics_history.h"

#include <stdlib.h>

#define PEAK_PLACE "(the whole process: --live keeps no peak by place)"

struct statistics *statistics_create(struct member *member)
{
    struct process_heap *heap = member->heap;
    struct model *model = heap->model;
    if (heap->unseen || !exp_stats_is_all(member->source))
        return NULL;
    model->from_statistics = heap->is_restated = true;
    struct statistics *own = mem_zeroed(1, sizeof *own);
    *own = (struct statistics){model, member, heap, .thread = (uint32_t)model->thread_count};
    own->may_run_script = exp_has_parameter(member->source, "script", "on");
    *MEM_APPEND(model->threads, model->thread_count) =
        (struct model_thread){.process = member->process, .kind = EXP_KIND_MALLOC};
    heap_add_cohort(heap, (struct cohort){.thread = own->thread});
    return own;
}

static void change_account(struct account *account, uint64_t epoch, const struct sums *change)
{
    account_change(account, epoch, change->live);
    amount_add(&account->allocated, change->allocated);
    account->frees += change->frees;
}

/* The sizes of the samples are not known, so these are upper bounds. */
static void change_variances(const struct statistics *own, const struct sums *change)
{
    struct variances *variances = &own->model->ledgers[EXP_KIND_MALLOC].variances;
    double mean = (double)own->member->source->sample_bytes;
    variances->live += mean * (double)change->live.bytes;
    variances->bytes += mean * (double)change->allocated.bytes;
    double blocks = (double)change->allocated.blocks / ONE_BLOCK;
    if (change->allocated.bytes > 0)
        variances->allocs += mean * blocks * blocks / (double)change->allocated.bytes;
}

static void book(struct statistics *own, struct stated_place *place, struct sums now,
                 bool is_leaving)
{
    struct model *model = own->model;
    struct origin *origin = &own->heap->origins[place->origin];
    struct sums change = {minus(now.live, place->booked.live),
                          minus(now.allocated, place->booked.allocated),
                          now.frees - place->booked.frees};
    if (origin->hidden)
        return;
    place->booked = now;
    if (change.live.bytes > 0 && !origin->is_overhead &&
        (!own->is_loading || origin->part == PART_SCRIPT))
        place->rise_time = own->time;
    origin_restate(origin, &own->heap->stretches, change.live, change.allocated, change.frees);
    uint64_t epoch = model->ledgers[EXP_KIND_MALLOC].epoch;
    change_account(&model->sites[origin->site].account, epoch, &change);
    change_account(&model->threads[own->thread].account, epoch, &change);
    change_variances(own, &change);
    amount_add(&own->heap->spaces[EXP_KIND_MALLOC].allocated, change.allocated);
    heap_find_levels(own->heap);
    own->heap->own_levels[EXP_KIND_MALLOC].live += (uint64_t)change.live.bytes;
    own->heap->tree_levels[EXP_KIND_MALLOC].live += (uint64_t)change.live.bytes;
    struct model_restatement restatement = {.site = origin->site,
                                            .time = model_time(own->heap, own->time),
                                            .live_bytes = change.live.bytes,
                                            .allocated = change.allocated,
                                            .is_leaving = is_leaving};
    MODEL_NOTIFY(model, restated, &restatement);
}

/* Under --from, what is live is what it has gained since. */
static struct stated_place *restate(struct statistics *own, const struct exp_stats_place *now)
{
    struct stated_place *place = find_place(own, now);
    const struct exp_stats_place *base = &place->before_window;
    if (model_time(own->heap, own->time) < own->heap->window_start)
        place->before_window = *now;
    uint64_t bytes = above(now->live_bytes, base->live_bytes);
    uint64_t blocks = MAX(above(now->live_blocks, base->live_blocks), (uint64_t)(bytes != 0));
    book(own, place,
         (struct sums){
             amount_of(blocks, bytes),
             amount_of(above(now->allocations, base->allocations), above(now->bytes, base->bytes)),
             above(now->frees, base->frees) * ONE_BLOCK},
         false);
    return place;
}

static uint32_t peak_site(struct model *model)
{
    struct exp_region label = {.name = PEAK_PLACE,
                               .element = mem_zeroed(1, sizeof *label.element + sizeof(char *))};
    uint32_t frame = call_tree_named_frame(&model->tree, &label);
    free(label.element);
    return model_site(model, call_tree_push(&model->tree, STACK_EMPTY, frame), EXP_KIND_MALLOC,
                      false);
}

/* Gives by how much the peak has risen. */
static uint64_t touch(struct level *level, uint64_t excess, uint64_t time)
{
    uint64_t before = level->peak;
    level_raise(level, excess, time);
    level->live -= excess;
    return level->peak - before;
}

/* The process has kept its own high-water mark, so a rise of that was reached since the last time.
 * Without notes, nobody knows what the others had then. The totals are sums over the sites, so the
 * peak gets a site of its own. */
static void book_peak(struct statistics *own, uint64_t peak, uint64_t overshoot)
{
    struct model *model = own->model;
    heap_find_levels(own->heap);
    struct level *level = &own->heap->own_levels[EXP_KIND_MALLOC];
    struct level *tree = &own->heap->tree_levels[EXP_KIND_MALLOC];
    uint64_t time = model_time(own->heap, own->time);
    bool counts = peak > own->peak && !own->heap->filters;
    uint64_t excess = counts ? above(peak, level->live - process_of(own)->passed_bytes) : 0;
    own->peak = peak;
    uint64_t own_rise = touch(level, excess - overshoot, time);
    if (!model->experiments[process_of(own)->experiment].has_notes)
        excess = above(tree->peak + own_rise, tree->live);
    struct amount rise = amount_of(0, touch(tree, excess - overshoot, time));
    if (!rise.bytes)
        return;
    uint32_t site = peak_site(model);
    amount_add(&model->sites[site].account.earlier_peaks, rise);
    amount_add(&model->threads[own->thread].account.earlier_peaks, rise);
    model->ledgers[EXP_KIND_MALLOC].variances.at_peak =
        (double)tree->peak * (double)own->member->source->sample_bytes;
}

void statistics_take_note(struct statistics *statistics, const struct exp_level_note *note)
{
    if (!statistics || note->time < statistics->time)
        return;
    statistics->time = note->time;
    history_count_work(statistics, note->work, note->places, note->place_count);
    for (size_t i = 0; i < note->place_count; i++)
        restate(statistics, &note->places[i]);
    /* Its places were read one after another, so their sum may be a level that never was. */
    struct model_process *process = process_of(statistics);
    uint64_t sum = process->levels[EXP_KIND_MALLOC].live - process->passed_bytes;
    book_peak(statistics, note->peak, above(sum, note->peak));
}

static struct lives lives_of(const struct exp_statistics *reading,
                             const struct exp_stats_place *place)
{
    const struct exp_stats_lives stated[MEASURES] = {[IN_TIME] = place->in_time,
                                                     [IN_BYTES] = place->in_bytes,
                                                     [IN_GENERATIONS] = place->in_generations};
    struct lives lives = {.blocks = (double)place->frees,
                          .freed_bytes = place->freed_bytes,
                          .has_only_times = reading->has_only_times,
                          .has_generations = reading->generation != 0};
    for (size_t i = 0; i < MEASURES; i++) {
        lives.sums[i] = lives.blocks * exp_stats_mean_life(stated[i], place->frees);
        lives.longest[i] = stated[i].longest;
    }
    return lives;
}

static void book_lives(struct statistics *own, struct stated_place *place, struct lives now)
{
    struct lives change = now;
    change.blocks -= place->lives.blocks;
    change.freed_bytes -= place->lives.freed_bytes;
    for (size_t i = 0; i < MEASURES; i++)
        change.sums[i] -= place->lives.sums[i];
    place->lives = now;
    struct model_restatement restatement = {.site = own->heap->origins[place->origin].site,
                                            .time = model_time(own->heap, own->time),
                                            .lives = &change};
    if (!own->heap->origins[place->origin].hidden)
        MODEL_NOTIFY(own->model, restated, &restatement);
}

/* A child's frees of its copies cannot be told from them. */
static void book_earlier_frees(struct statistics *own, uint64_t count)
{
    struct space *space = &own->heap->spaces[EXP_KIND_MALLOC];
    if (!own->heap->tells_earlier_frees || own->member->parent)
        return;
    space->ledger->earlier_frees += count - space->earlier_frees;
    space->earlier_frees = count;
}

static void book_reading(struct statistics *own, const struct exp_statistics *reading)
{
    own->readings++;
    history_count_work(own, reading->totals.work, reading->places, reading->place_count);
    for (size_t i = 0; i < reading->place_count; i++) {
        struct stated_place *place = restate(own, &reading->places[i]);
        book_lives(own, place, lives_of(reading, &reading->places[i]));
        place->reading = own->readings;
    }
    /* A reset has emptied the others. */
    for (size_t i = 0; i < own->place_count; i++) {
        struct stated_place *place = &own->places[i];
        if (place->reading != own->readings) {
            book(own, place, (struct sums){0}, false);
            book_lives(own, place, (struct lives){0});
        }
    }
    book_peak(own, reading->totals.peak, 0);
    book_earlier_frees(own, reading->totals.unknown_releases);
}

void statistics_read(struct statistics *statistics, uint64_t time)
{
    if (!statistics)
        return;
    struct exp_statistics reading;
    const struct exp_process *source = statistics->member->source;
    if (!exp_stats_read(source, &reading, &statistics->fault)) {
        /* One that has only just started may have no file yet. */
        if (source->running && !statistics->readings)
            statistics->fault.message[0] = '\0';
        exp_stats_release(&reading);
        return;
    }
    statistics->fault.message[0] = '\0';
    statistics->time = MAX(statistics->time, time);
    book_reading(statistics, &reading);
    exp_stats_release(&statistics->last);
    statistics->last = reading;
    statistics->model->threads[statistics->thread].others = above(reading.thread_count, 1);
}

void statistics_warn(const struct statistics *statistics)
{
    if (!statistics)
        return;
    struct model *model = statistics->model;
    if (statistics->fault.message[0])
        model_warn(model, "damage", true, "%s", statistics->fault.message);
    model_warn(model, "live_only", true, "these are live statistics (-H off): %s",
               model->experiments[process_of(statistics)->experiment].has_notes
                   ? "they have no peak by place, no sizes and no other kinds of memory"
                   : "the peak is the sum of whole processes' peaks, and there are no times, "
                     "threads, sizes or other kinds of memory to show or filter by");
    for (size_t i = 0; i < statistics->last.warnings.count; i++)
        model_warn(model, "live_incomplete", true, "%s", statistics->last.warnings.items[i]);
}

struct block_visit {
    const struct member *member;
    block_visitor *visit;
    void *context;
};

static void visit_block(void *context, const struct live_block *block)
{
    const struct block_visit *visit = context;
    if (!block->hidden)
        visit->visit(visit->context,
                     &(struct model_block){block->address, block->size,
                                           model_time(visit->member->heap, block->time),
                                           block->site, visit->member->process});
}

void statistics_each_block(struct statistics *statistics, block_visitor *visit, void *context)
{
    if (statistics && statistics->readings)
        listed_each_block(statistics->member, EXP_TIME_NEVER, visit_block,
                          &(struct block_visit){statistics->member, visit, context});
}

void statistics_add_class(struct statistics *statistics, uint32_t site, uint64_t size,
                          enum reach reach)
{
    classes_add(&model_site_extras(statistics->model, site)->classes, reach, size);
    classes_add(&statistics->model->threads[statistics->thread].classes, reach, size);
    statistics->model->ledgers[EXP_KIND_MALLOC].blocks_by_reach[reach]++;
}

/* The sums are set to those of the blocks, so that nothing is left when all of them have gone. */
void statistics_bequeath(struct statistics *statistics, uint64_t time)
{
    if (!statistics || !statistics->readings || statistics->heap->window_start)
        return;
    struct process_heap *heap = statistics->heap;
    const struct live_table *table = &heap->spaces[EXP_KIND_MALLOC].blocks;
    listed_fill_heap(statistics->member);
    struct amount *sums = mem_zeroed(heap->origin_count, sizeof *sums);
    for (size_t i = 0; table->slots && i <= table->mask; i++)
        if (table->slots[i].address)
            amount_add(&sums[table->slots[i].origin], heap_amount(heap, &table->slots[i]));
    statistics->time = MAX(statistics->time, time);
    for (size_t i = 0; i < statistics->place_count; i++) {
        struct stated_place *place = &statistics->places[i];
        struct sums now = place->booked;
        now.live = sums[place->origin];
        sums[place->origin] = (struct amount){0};
        book(statistics, place, now, false);
        place->booked.live = (struct amount){0};
    }
    free(sums);
}

static void add_calls(struct ledger *ledger, const uint64_t *counters)
{
    static const struct {
        enum exp_stats_counter counter;
        enum exp_entry entry;
    } calls[] = {
        {EXP_STATS_MALLOC_CALLS, EXP_ENTRY_MALLOC},
        {EXP_STATS_CALLOC_CALLS, EXP_ENTRY_CALLOC},
        {EXP_STATS_REALLOC_CALLS, EXP_ENTRY_REALLOC},
        {EXP_STATS_MEMALIGN_CALLS, EXP_ENTRY_MEMALIGN},
        {EXP_STATS_STRDUP_CALLS, EXP_ENTRY_STRDUP},
        {EXP_STATS_FREE_CALLS, EXP_ENTRY_FREE},
        {EXP_STATS_SHMAT_CALLS, EXP_ENTRY_SHMAT},
        {EXP_STATS_SHMDT_CALLS, EXP_ENTRY_SHMDT},
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        ledger->calls[calls[i].entry] += counters[calls[i].counter];
    ledger->failed_calls[EXP_ENTRY_UNKNOWN] += counters[EXP_STATS_FAILED_CALLS];
}

void statistics_shut_down(const struct statistics *statistics, uint64_t time)
{
    for (size_t i = 0; statistics && i < statistics->place_count; i++) {
        uint32_t site = statistics->heap->origins[statistics->places[i].origin].site;
        if (history_is_too_short(statistics, &statistics->places[i], time) &&
            !model_suppressing_rule(statistics->model, site))
            statistics->model->sites[site].lacks_history = true;
    }
}

static void let_go(struct statistics *own, struct stated_place *place, const struct ending *ending)
{
    struct model *model = own->model;
    struct sums now = place->booked;
    struct amount left = now.live;
    uint32_t site = own->heap->origins[place->origin].site;
    if (!left.blocks && !left.bytes)
        return;
    bool is_unknown = !own->heap->has_shut_down && history_is_too_short(own, place, ending->time);
    now.live = (struct amount){0};
    book(own, place, now, true);
    if (ending->change != CHANGE_LEAKED ||
        model_book_leak(model, site, left, ending->process, ending->is_unfinished) != CHANGE_LEAKED)
        return;
    amount_add(&model->sites[site].account.leaked, left);
    amount_add(&model->threads[own->thread].account.leaked, left);
    process_of(own)->scan.leaked_blocks += whole_blocks((uint64_t)left.blocks);
    variances_add_leak(&model->ledgers[EXP_KIND_MALLOC].variances,
                       (double)left.bytes * (double)own->member->source->sample_bytes,
                       ending->is_unfinished);
    model->sites[site].lacks_history |= is_unknown;
}

void statistics_end(struct statistics *statistics, const struct ending *ending)
{
    if (!statistics)
        return;
    struct model *model = statistics->model;
    for (size_t i = 0; i < model->listener_count; i++)
        if (model->listeners[i].left)
            statistics_each_block(statistics, model->listeners[i].left,
                                  model->listeners[i].context);
    statistics->time = MAX(statistics->time, ending->time);
    for (size_t i = 0; i < statistics->place_count; i++)
        let_go(statistics, &statistics->places[i], ending);
    add_calls(&model->ledgers[EXP_KIND_MALLOC], statistics->last.totals.counters);
    statistics_warn(statistics);
    exp_stats_release(&statistics->last);
    id_map_clear(&statistics->place_numbers);
    free(statistics->places);
    free(statistics);
}
