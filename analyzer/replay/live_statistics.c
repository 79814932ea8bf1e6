#include "analyzer/replay/live_statistics.h"

#include "analyzer/model/selection.h"
#include "analyzer/replay/stack_loader.h"

#include <stdlib.h>

#define PEAK_PLACE "(the whole process: --live keeps no peak by place)"

static struct amount amount_of(uint64_t blocks, uint64_t bytes)
{
    return (struct amount){(int64_t)(blocks * ONE_BLOCK), (int64_t)bytes};
}

static struct account *account_at(struct model *model, uint32_t stack)
{
    uint32_t site = model_site(model, stack, EXP_KIND_MALLOC, false);
    return &model->sites[site].account;
}

static void add_place(struct account *account, const struct exp_stats_place *place)
{
    amount_add(&account->allocated, amount_of(place->allocations, place->bytes));
    amount_add(&account->leaked, amount_of(place->live_blocks, place->live_bytes));
    account->frees += place->frees * ONE_BLOCK;
}

static void add_places(struct model *model, struct exp_process *source,
                       const struct exp_statistics *live, struct account *whole)
{
    struct id_map known_frames = {0};
    struct stack_loader *loader = stack_loader_create(&model->tree, source);
    for (size_t i = 0; i < live->place_count; i++) {
        const struct exp_stats_place *place = &live->places[i];
        uint32_t stack = stack_loader_find(loader, place->stack, place->time);
        if (!selection_has_stack(model->selection, &model->tree, stack, &known_frames))
            continue;
        add_place(account_at(model, stack), place);
        add_place(whole, place);
    }
    stack_loader_destroy(loader);
    id_map_clear(&known_frames);
}

/* The totals are sums over the sites, so the peak gets a site of its own. */
static void add_peak(struct model *model, struct model_process *process, uint64_t peak)
{
    struct exp_region label = {.name = PEAK_PLACE,
                               .element = mem_zeroed(1, sizeof *label.element + sizeof(char *))};
    uint32_t frame = call_tree_named_frame(&model->tree, &label);
    free(label.element);
    struct account *account = account_at(model, call_tree_push(&model->tree, STACK_EMPTY, frame));
    amount_add(&account->earlier_peaks, amount_of(0, peak));
    process->levels[EXP_KIND_MALLOC].peak = peak;
    model->experiments[process->experiment].levels[EXP_KIND_MALLOC].peak += peak;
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

void live_statistics_warn(struct model *model, const struct exp_statistics *live)
{
    model_warn(
        model, "live_only", true,
        "these are live statistics (-H off): the peak is the sum of whole processes' peaks, "
        "and there are no times, threads, sizes or other kinds of memory to show or filter by");
    for (size_t i = 0; i < live->warnings.count; i++)
        model_warn(model, "live_incomplete", true, "%s", live->warnings.items[i]);
}

void live_statistics_add(struct model *model, uint32_t process, struct exp_process *source)
{
    if (model->processes[process].hidden || !exp_stats_is_all(source))
        return;
    struct exp_statistics live;
    struct exp_error error;
    if (exp_stats_read(source, &live, &error)) {
        /* Thread 0 stands for all: views add up a process from its threads. */
        struct model_thread all = {.process = process,
                                   .kind = EXP_KIND_MALLOC,
                                   .account.earlier_peaks = amount_of(0, live.totals.peak)};
        add_places(model, source, &live, &all.account);
        *MEM_APPEND(model->threads, model->thread_count) = all;
        add_peak(model, &model->processes[process], live.totals.peak);
        add_calls(&model->ledgers[EXP_KIND_MALLOC], live.totals.counters);
    } else {
        model_warn(model, "damage", true, "%s", error.message);
    }
    live_statistics_warn(model, &live);
    exp_stats_release(&live);
}
