#include "analyzer/profile/statistics.h"

#include "analyzer/replay/live_statistics.h"
#include "analyzer/replay/stack_loader.h"

#include <stdlib.h>
#include <sys/param.h>

#define NO_SITE (UINT32_MAX - 1)

enum { MOST_WARNINGS = 20 };

/* A process that has not had its last reading. */
struct watched {
    struct profile *profile;
    struct exp_process *source;
    uint32_t process;
    struct stack_loader *loader;
    struct id_map sites;        /* stack id -> 1 + its site */
    struct exp_statistics last; /* what the model holds of it */
};

struct statistics {
    struct profile *profile;
    struct watched *watched;
    size_t watched_count;
    struct string_set warnings;
};

struct statistics *statistics_create(struct profile *profile)
{
    struct statistics *statistics = mem_zeroed(1, sizeof *statistics);
    statistics->profile = profile;
    return statistics;
}

void statistics_destroy(struct statistics *statistics)
{
    if (!statistics)
        return;
    free(statistics->watched);
    string_set_clear(&statistics->warnings);
    free(statistics);
}

void statistics_add_process(struct statistics *statistics, uint32_t process,
                            struct exp_process *source)
{
    const struct report *report = statistics->profile->report;
    if (report->model->processes[process].hidden || report->kind != EXP_KIND_MALLOC)
        return;
    *MEM_APPEND(statistics->watched, statistics->watched_count) = (struct watched){
        .profile = statistics->profile,
        .source = source,
        .process = process,
        .loader = stack_loader_create(&report->model->tree, source),
    };
}

/* NO_SITE for a stack that the selection hides. */
static uint32_t site_of(struct watched *watched, uint64_t id, uint64_t time)
{
    uint64_t known = id_map_get(&watched->sites, id);
    if (known)
        return (uint32_t)(known - 1);
    struct model *model = watched->profile->report->model;
    uint32_t stack = stack_loader_find(watched->loader, id, time), site = NO_SITE;
    if (selection_has_stack(model->selection, &model->tree, stack, &model->selected_frames))
        site = model_site(model, stack, EXP_KIND_MALLOC, false);
    id_map_put(&watched->sites, id, site + 1);
    return site;
}

static struct amount amount_of(uint64_t blocks, uint64_t bytes, int sign)
{
    struct amount amount = {(int64_t)(blocks * ONE_BLOCK), (int64_t)bytes};
    return sign > 0 ? amount : amount_negated(amount);
}

static uint64_t present(const struct watched *watched)
{
    const struct model *model = watched->profile->report->model;
    const struct model_process *process = &model->processes[watched->process];
    return MAX(process->end_time, model->experiments[process->experiment].duration);
}

typedef void place_booker(struct watched *watched, const struct exp_stats_place *place,
                          uint32_t site, int sign);

/* Adds the last reading or, with a `sign` of -1, takes it back. */
static void book(struct watched *watched, place_booker *booker, int sign)
{
    for (size_t i = 0; i < watched->last.place_count; i++) {
        const struct exp_stats_place *place = &watched->last.places[i];
        uint32_t site = site_of(watched, place->stack, place->time);
        if (site != NO_SITE)
            booker(watched, place, site, sign);
    }
}

static void book_account(struct watched *watched, const struct exp_stats_place *place,
                         uint32_t site, int sign)
{
    struct account *account = &watched->profile->report->model->sites[site].account;
    amount_add(&account->live, amount_of(place->live_blocks, place->live_bytes, sign));
    amount_add(&account->allocated, amount_of(place->allocations, place->bytes, sign));
    account->frees += (uint64_t)amount_of(place->frees, 0, sign).blocks;
    /* So that what is live does not pass for the site's share of the peak. */
    account->epoch = watched->profile->report->model->ledgers[EXP_KIND_MALLOC].epoch;
}

static void book_all(struct watched *watched, const struct exp_stats_place *place, uint32_t site,
                     int sign)
{
    book_account(watched, place, site, sign);
    double frees = sign * (double)place->frees;
    site_lives_add(&watched->profile->lives, site,
                   (struct lives){frees, frees * (double)place->mean_life, place->longest_life});
    snapshots_add(&watched->profile->snapshots, site, present(watched),
                  amount_of(0, place->live_bytes, sign).bytes);
}

static void book_end(struct watched *watched, const struct exp_stats_place *place, uint32_t site,
                     int sign)
{
    book_account(watched, place, site, sign);
    snapshots_add_leaving(&watched->profile->snapshots, site, present(watched),
                          amount_of(0, place->live_bytes, sign).bytes);
}

static void warn(struct statistics *statistics, const char *text)
{
    if (statistics->warnings.list.count < MOST_WARNINGS)
        string_set_add(&statistics->warnings, text);
}

static void read_process(struct statistics *statistics, struct watched *watched)
{
    struct exp_statistics reading;
    struct exp_error error;
    if (!exp_stats_read(watched->source, &reading, &error)) {
        /* One that has only just started may have no file yet. */
        if (!watched->source->running || watched->last.time)
            warn(statistics, error.message);
        exp_stats_release(&reading);
        return;
    }
    if (!watched->profile->first_reading)
        watched->profile->first_reading = present(watched);
    book(watched, book_all, -1);
    exp_stats_release(&watched->last);
    watched->last = reading;
    book(watched, book_all, 1);
    if (reading.resets)
        warn(statistics, "the program has reset its statistics; totals count from then");
}

struct block_visit {
    struct watched *watched;
    block_visitor *visit;
    void *context;
};

static void visit_block(const struct exp_stats_block *block, void *context)
{
    const struct block_visit *visit = context;
    struct watched *watched = visit->watched;
    uint64_t time = block->time - MIN(block->time, watched->profile->start_time);
    uint32_t site = site_of(watched, block->stack, block->time);
    if (site != NO_SITE)
        visit->visit(visit->context, &(struct aged_block){block->address, block->size, time, site,
                                                          watched->process});
}

static void visit_blocks(struct statistics *statistics, struct block_visit visit)
{
    struct exp_error error;
    if (visit.watched->last.time &&
        !exp_stats_each_block(visit.watched->source, 0, visit_block, &visit, &error))
        warn(statistics, error.message);
}

static void register_block(void *context, const struct aged_block *block)
{
    block_register_add(context, block);
}

static void retire(struct statistics *statistics, struct watched *watched)
{
    struct profile *profile = watched->profile;
    if (profile->served)
        visit_blocks(statistics, (struct block_visit){watched, register_block, &profile->blocks});
    book(watched, book_end, -1);
    exp_stats_release(&watched->last);
    id_map_clear(&watched->sites);
    stack_loader_destroy(watched->loader);
}

void statistics_read(struct statistics *statistics)
{
    for (size_t i = 0; i < statistics->watched_count; i++)
        read_process(statistics, &statistics->watched[i]);
}

void statistics_end_process(struct statistics *statistics, uint32_t process)
{
    for (size_t i = 0; i < statistics->watched_count; i++) {
        struct watched *watched = &statistics->watched[i];
        if (watched->process == process) {
            read_process(statistics, watched);
            retire(statistics, watched);
            *watched = statistics->watched[--statistics->watched_count];
        }
    }
}

void statistics_settle(struct statistics *statistics)
{
    struct report *report = statistics->profile->report;
    struct model *model = report->model;
    for (size_t i = 0; i < statistics->watched_count; i++) {
        const struct exp_statistics *last = &statistics->watched[i].last;
        report->totals.peak_bytes += last->totals.peak;
        live_statistics_warn(model, last);
    }
    for (size_t i = 0; i < statistics->warnings.list.count; i++)
        model_warn(model, "live_incomplete", true, "%s", statistics->warnings.list.items[i]);
}

void statistics_each_block(struct statistics *statistics, block_visitor *visit, void *context)
{
    for (size_t i = 0; i < statistics->watched_count; i++)
        visit_blocks(statistics, (struct block_visit){&statistics->watched[i], visit, context});
}
