#include "analyzer/replay/statistics.h"

#include "analyzer/replay/stack_loader.h"
#include "experiments/read/statistics.h"

#include <stdlib.h>

#define PEAK_PLACE "(the whole process: --live keeps no peak by place)"
#define NO_SITE UINT32_MAX

struct statistics {
    struct model *model;
    uint32_t process;
    struct exp_process *source;
    uint64_t start_time;
    struct stack_loader *loader;
    struct id_map sites;        /* stack id -> 1 + its site, doubled, and + 1 if it is selected */
    struct exp_statistics last; /* what the model holds */
    struct exp_error fault;     /* of the latest reading, or "" */
    struct account classes;     /* of the whole process */
};

struct statistics *statistics_create(struct model *model, uint32_t process,
                                     struct exp_process *source, uint64_t start_time)
{
    if (model->processes[process].hidden || !exp_stats_is_all(source))
        return NULL;
    model->from_statistics = true;
    struct statistics *own = mem_zeroed(1, sizeof *own);
    *own = (struct statistics){.model = model,
                               .process = process,
                               .source = source,
                               .start_time = start_time,
                               .loader = stack_loader_create(&model->tree, source)};
    return own;
}

/* Gives whether the selection has it. */
static bool find_site(struct statistics *own, uint64_t id, uint64_t time, uint32_t *site)
{
    struct model *model = own->model;
    uint64_t known = id_map_get(&own->sites, id);
    if (!known) {
        uint32_t stack = stack_loader_find(own->loader, id, time);
        known = 2 * (model_site(model, stack, EXP_KIND_MALLOC, false) + UINT64_C(1)) +
                selection_has_stack(model->selection, &model->tree, stack, &model->selected_frames);
        id_map_put(&own->sites, id, known);
    }
    *site = (uint32_t)(known / 2 - 1);
    return known % 2;
}

/* NO_SITE for a stack that the selection hides. */
static uint32_t site_of(struct statistics *own, uint64_t id, uint64_t time)
{
    uint32_t site;
    return find_site(own, id, time, &site) ? site : NO_SITE;
}

bool statistics_find_site(struct statistics *statistics, const struct exp_stats_block *block,
                          uint32_t *site)
{
    return statistics && find_site(statistics, block->stack, block->time, site);
}

void statistics_add_class(struct statistics *statistics, uint32_t site, uint64_t size,
                          enum reach reach)
{
    account_add_class(&statistics->model->sites[site].account, reach, size);
    account_add_class(&statistics->classes, reach, size);
    statistics->model->ledgers[EXP_KIND_MALLOC].blocks_by_reach[reach]++;
}

static struct amount amount_of(uint64_t blocks, uint64_t bytes, int sign)
{
    struct amount amount = {(int64_t)(blocks * ONE_BLOCK), (int64_t)bytes};
    return sign > 0 ? amount : amount_negated(amount);
}

static void add_place(struct account *account, const struct exp_stats_place *place, int sign)
{
    amount_add(&account->live, amount_of(place->live_blocks, place->live_bytes, sign));
    amount_add(&account->allocated, amount_of(place->allocations, place->bytes, sign));
    account->frees += (uint64_t)amount_of(place->frees, 0, sign).blocks;
}

static uint64_t present(const struct statistics *own)
{
    const struct model_process *process = &own->model->processes[own->process];
    return MAX(process->end_time, own->model->experiments[process->experiment].duration);
}

/* The totals are sums over the sites, so the peak gets a site of its own. */
static void book_peak(struct statistics *own, int sign)
{
    struct model *model = own->model;
    struct exp_region label = {.name = PEAK_PLACE,
                               .element = mem_zeroed(1, sizeof *label.element + sizeof(char *))};
    uint32_t frame = call_tree_named_frame(&model->tree, &label);
    free(label.element);
    uint32_t site =
        model_site(model, call_tree_push(&model->tree, STACK_EMPTY, frame), EXP_KIND_MALLOC, false);
    struct amount peak = amount_of(0, own->last.totals.peak, sign);
    struct model_process *process = &model->processes[own->process];
    amount_add(&model->sites[site].account.earlier_peaks, peak);
    process->levels[EXP_KIND_MALLOC].peak += (uint64_t)peak.bytes;
    model->experiments[process->experiment].levels[EXP_KIND_MALLOC].peak += (uint64_t)peak.bytes;
}

/* Adds the last reading or, with a `sign` of -1, takes it back. */
static void book(struct statistics *own, int sign)
{
    struct model *model = own->model;
    for (size_t i = 0; i < own->last.place_count; i++) {
        const struct exp_stats_place *place = &own->last.places[i];
        uint32_t site = site_of(own, place->stack, place->time);
        if (site == NO_SITE)
            continue;
        add_place(&model->sites[site].account, place, sign);
        /* So that what is live does not pass for the site's share of the peak. */
        model->sites[site].account.epoch = model->ledgers[EXP_KIND_MALLOC].epoch;
        struct model_restatement restatement = {
            .site = site,
            .time = present(own),
            .live_bytes = amount_of(0, place->live_bytes, sign).bytes,
            .frees = sign * (double)place->frees,
            .life_sum = sign * (double)place->frees * (double)place->mean_life,
            .longest_life = place->longest_life};
        MODEL_NOTIFY(model, restated, &restatement);
    }
    if (own->last.time)
        book_peak(own, sign);
}

void statistics_read(struct statistics *statistics)
{
    if (!statistics)
        return;
    struct exp_statistics reading;
    if (!exp_stats_read(statistics->source, &reading, &statistics->fault)) {
        /* One that has only just started may have no file yet. */
        if (statistics->source->running && !statistics->last.time)
            statistics->fault.message[0] = '\0';
        exp_stats_release(&reading);
        return;
    }
    statistics->fault.message[0] = '\0';
    book(statistics, -1);
    exp_stats_release(&statistics->last);
    statistics->last = reading;
    book(statistics, 1);
}

void statistics_warn(const struct statistics *statistics)
{
    if (!statistics)
        return;
    struct model *model = statistics->model;
    if (statistics->fault.message[0])
        model_warn(model, "damage", true, "%s", statistics->fault.message);
    model_warn(
        model, "live_only", true,
        "these are live statistics (-H off): the peak is the sum of whole processes' peaks, "
        "and there are no times, threads, sizes or other kinds of memory to show or filter by");
    for (size_t i = 0; i < statistics->last.warnings.count; i++)
        model_warn(model, "live_incomplete", true, "%s", statistics->last.warnings.items[i]);
}

struct block_visit {
    struct statistics *own;
    block_visitor *visit;
    void *context;
};

static void visit_block(const struct exp_stats_block *block, void *context)
{
    const struct block_visit *visit = context;
    uint64_t time = block->time - MIN(block->time, visit->own->start_time);
    uint32_t site = site_of(visit->own, block->stack, block->time);
    if (site != NO_SITE)
        visit->visit(visit->context, &(struct model_block){block->address, block->size, time, site,
                                                           visit->own->process});
}

void statistics_each_block(struct statistics *statistics, block_visitor *visit, void *context)
{
    if (statistics && statistics->last.time)
        exp_stats_each_block(statistics->source->directory, 0, visit_block,
                             &(struct block_visit){statistics, visit, context}, &statistics->fault);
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

static void leak_account(struct account *account, const struct exp_stats_place *place)
{
    amount_add(&account->live, amount_of(place->live_blocks, place->live_bytes, -1));
    amount_add(&account->leaked, amount_of(place->live_blocks, place->live_bytes, 1));
}

static void book_end(struct statistics *own)
{
    struct model *model = own->model;
    /* Thread 0 stands for all: views add up a process from its threads. */
    struct model_thread all = {
        .process = own->process, .kind = EXP_KIND_MALLOC, .account = own->classes};
    all.account.earlier_peaks = amount_of(0, own->last.totals.peak, 1);
    for (size_t i = 0; i < own->last.place_count; i++) {
        const struct exp_stats_place *place = &own->last.places[i];
        struct model_restatement leaving = {.site = site_of(own, place->stack, place->time),
                                            .time = present(own),
                                            .live_bytes = amount_of(0, place->live_bytes, -1).bytes,
                                            .is_leaving = true};
        if (leaving.site == NO_SITE)
            continue;
        model->processes[own->process].scan.leaked_blocks += place->live_blocks;
        add_place(&all.account, place, 1);
        leak_account(&all.account, place);
        leak_account(&model->sites[leaving.site].account, place);
        MODEL_NOTIFY(model, restated, &leaving);
    }
    *MEM_APPEND(model->threads, model->thread_count) = all;
    add_calls(&model->ledgers[EXP_KIND_MALLOC], own->last.totals.counters);
}

void statistics_end(struct statistics *statistics)
{
    if (!statistics)
        return;
    struct model *model = statistics->model;
    statistics_read(statistics);
    for (size_t i = 0; i < model->listener_count; i++)
        if (model->listeners[i].left)
            statistics_each_block(statistics, model->listeners[i].left,
                                  model->listeners[i].context);
    if (statistics->last.time)
        book_end(statistics);
    statistics_warn(statistics);
    exp_stats_release(&statistics->last);
    id_map_clear(&statistics->sites);
    stack_loader_destroy(statistics->loader);
    free(statistics);
}
