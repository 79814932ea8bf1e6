/* How long the blocks of each place lived, and which places grow a block step by step. */
#include "analyzer/model/births.h"
#include "analyzer/views/frames.h"
#include "analyzer/views/outline.h"
#include "analyzer/views/totals.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    USUAL_PLACES = 15,
    USUAL_CHAINS = 5,
    SHORT_LIFE = 100, /* allocations of the process */
    LONG_CHAIN = 4,   /* reallocs */
};

enum measure { IN_TIME, IN_BYTES, IN_GENERATIONS, MEASURES };

/* Of the blocks that were freed. */
struct lives {
    double blocks, short_lived, sums[MEASURES];
    uint64_t freed_bytes, longest[MEASURES];
    uint64_t growths, moved_bytes, longest_chain_end;
    struct chain longest_chain;
};

/* The old block of a realloc, until the new one arrives. */
struct resize {
    struct birth birth;
    uint64_t address;
};

struct lifetimes {
    struct report *report;
    struct births births;
    struct lives *sites;
    size_t site_count;
    struct resize *resizes;
    size_t resize_count;
    struct id_map resize_numbers; /* by process and thread */
    bool has_generations;
};

static struct resize *resize_of(struct lifetimes *lifetimes, const struct model_event *event)
{
    uint64_t key = (uint64_t)event->process << 32 | event->caller;
    uint64_t number = id_map_get(&lifetimes->resize_numbers, key);
    if (!number) {
        (void)MEM_APPEND(lifetimes->resizes, lifetimes->resize_count);
        id_map_put(&lifetimes->resize_numbers, key, number = lifetimes->resize_count);
    }
    return &lifetimes->resizes[number - 1];
}

static void keep_longer_chain(struct lives *lives, struct chain chain, uint64_t end)
{
    if (chain.steps > lives->longest_chain.steps) {
        lives->longest_chain = chain;
        lives->longest_chain_end = end;
    }
}

static void note_birth(struct lifetimes *lifetimes, struct lives *lives,
                       const struct model_event *event)
{
    struct birth *birth = births_add(&lifetimes->births, lifetimes->report->model, event);
    struct resize *old = event->resizes ? resize_of(lifetimes, event) : NULL;
    if (old && old->address && event->size > old->birth.size) {
        birth->chain = (struct chain){old->birth.chain.steps + 1, old->birth.chain.first_size};
        lives->growths++;
        lives->moved_bytes += old->address != event->address ? old->birth.size : 0;
        keep_longer_chain(lives, birth->chain, event->size);
    }
    if (old)
        old->address = 0;
}

static void note_death(struct lifetimes *lifetimes, struct lives *lives,
                       const struct model_event *event)
{
    struct birth birth = births_take(&lifetimes->births, event);
    uint64_t generation = lifetimes->report->model->processes[event->process].generation;
    lifetimes->has_generations |= generation != 0;
    if (event->change == CHANGE_LEAKED || event->change == CHANGE_DROPPED)
        return;
    if (event->resizes)
        *resize_of(lifetimes, event) = (struct resize){birth, event->address};
    struct amount freed = amount_negated(event->amount), meanwhile = event->clock;
    amount_add(&meanwhile, amount_negated(birth.clock));
    lives->freed_bytes += (uint64_t)freed.bytes;
    if (freed.blocks <= 0)
        return;
    const uint64_t ages[MEASURES] = {
        [IN_TIME] = event->time - MIN(event->time, birth.time),
        [IN_BYTES] = (uint64_t)meanwhile.bytes,
        [IN_GENERATIONS] = generation - MIN(generation, birth.generation),
    };
    double blocks = (double)freed.blocks / ONE_BLOCK;
    lives->blocks += blocks;
    lives->short_lived += meanwhile.blocks < SHORT_LIFE * ONE_BLOCK ? blocks : 0;
    for (size_t i = 0; i < MEASURES; i++) {
        lives->sums[i] += blocks * (double)ages[i];
        lives->longest[i] = MAX(lives->longest[i], ages[i]);
    }
}

static void note_change(void *context, const struct model_event *event)
{
    struct lifetimes *lifetimes = context;
    if (event->kind != lifetimes->report->kind)
        return;
    while (lifetimes->site_count <= event->site)
        (void)MEM_APPEND(lifetimes->sites, lifetimes->site_count);
    (event->change == CHANGE_ALLOCATED ? note_birth : note_death)(
        lifetimes, &lifetimes->sites[event->site], event);
}

static void *prepare_lifetimes(struct report *report)
{
    struct lifetimes *lifetimes = mem_zeroed(1, sizeof *lifetimes);
    lifetimes->report = report;
    model_observe(report->model,
                  (struct model_observer){.changed = note_change, .context = lifetimes});
    return lifetimes;
}

static void release_lifetimes(void *state)
{
    struct lifetimes *lifetimes = state;
    births_deinit(&lifetimes->births);
    id_map_clear(&lifetimes->resize_numbers);
    free(lifetimes->resizes);
    free(lifetimes->sites);
    free(lifetimes);
}

struct place_lives {
    struct source_frame frame;
    struct lives lives;
};

static void lives_add(struct lives *sum, const struct lives *lives)
{
    sum->blocks += lives->blocks;
    sum->short_lived += lives->short_lived;
    sum->freed_bytes += lives->freed_bytes;
    sum->growths += lives->growths;
    sum->moved_bytes += lives->moved_bytes;
    keep_longer_chain(sum, lives->longest_chain, lives->longest_chain_end);
    for (size_t i = 0; i < MEASURES; i++) {
        sum->sums[i] += lives->sums[i];
        sum->longest[i] = MAX(sum->longest[i], lives->longest[i]);
    }
}

/* Turns the rows of sites into rows of places. */
static struct place_lives *add_up(const struct lifetimes *lifetimes, struct row *rows,
                                  size_t *count)
{
    struct outline outline = {.report = lifetimes->report};
    struct place_lives *places = mem_zeroed(*count, sizeof *places);
    struct id_map numbers = {0};
    for (size_t i = 0; i < *count; i++) {
        struct row site = rows[i];
        uint32_t index = outline_place(&outline, site.index);
        const struct outline_line *line = &outline.lines[index];
        uint64_t number = id_map_get(&numbers, line->numbers[BY_LINE]);
        if (!number) {
            id_map_put(&numbers, line->numbers[BY_LINE], number = numbers.count + 1);
            places[number - 1].frame = line->frame;
            rows[number - 1] = (struct row){.index = (uint32_t)number - 1};
        }
        figures_add(&rows[number - 1].figures, &site.figures);
        if (site.index < lifetimes->site_count)
            lives_add(&places[number - 1].lives, &lifetimes->sites[site.index]);
    }
    *count = numbers.count;
    id_map_clear(&numbers);
    outline_deinit(&outline);
    return places;
}

static void add_ages(struct table *table, const struct lives *lives, enum measure measure,
                     bool known)
{
    if (!known || lives->blocks == 0) {
        table_text(table, NULL);
        table_text(table, NULL);
        return;
    }
    double mean = lives->sums[measure] / lives->blocks;
    if (measure == IN_GENERATIONS)
        table_real(table, mean);
    else
        table_number(table, (uint64_t)MIN(mean + 0.5, 0x1p63));
    table_number(table, lives->longest[measure]);
}

static void write_lives(const struct lifetimes *lifetimes, const struct place_lives *places,
                        const struct row *rows, size_t count)
{
    bool aged = lifetimes->has_generations;
    const struct column columns[] = {
        {"allocs", "Allocations", COLUMN_COUNT},
        {"bytes", NULL, COLUMN_BYTES},
        {"frees", "Frees", COLUMN_COUNT},
        {"freed_bytes", "Freed", COLUMN_BYTES},
        {"short_lived", "Short", COLUMN_PERCENT},
        {"mean_life", "Mean life", COLUMN_DURATION},
        {"longest_life", "Longest", COLUMN_DURATION},
        {"mean_life_bytes", "In bytes", COLUMN_BYTES},
        {"longest_life_bytes", "Longest", COLUMN_BYTES},
        {"mean_life_generations", aged ? "In GCs" : NULL, COLUMN_NUMBER},
        {"longest_life_generations", aged ? "Longest" : NULL, COLUMN_COUNT},
        PLACE_COLUMNS,
    };
    struct table *table = table_begin(&lifetimes->report->output, "lifetimes",
                                      "Lives of freed blocks, in time and in bytes allocated "
                                      "meanwhile (short: under 100 allocations)",
                                      columns, COUNT_OF(columns));
    for (size_t i = 0; i < count; i++) {
        const struct place_lives *place = &places[rows[i].index];
        table_number(table, rows[i].figures.allocs);
        table_number(table, rows[i].figures.bytes);
        table_number(table, rows[i].figures.frees);
        table_number(table, place->lives.freed_bytes);
        table_real(table,
                   MIN(1, place->lives.short_lived / (double)MAX(rows[i].figures.allocs, 1)));
        for (enum measure measure = 0; measure < MEASURES; measure++)
            add_ages(table, &place->lives, measure, aged || measure != IN_GENERATIONS);
        table_place(table, lifetimes->report, &place->frame, true);
    }
    table_end(table);
}

/* Reuses `rows`. */
static void write_chains(struct report *report, const struct place_lives *places, struct row *rows,
                         size_t place_count)
{
    static const struct column columns[] = {
        {"reallocs", "Reallocs", COLUMN_COUNT},
        {"moved_bytes", "Moved", COLUMN_BYTES},
        {"longest_chain", "Longest chain", COLUMN_COUNT},
        {"first_size", "From", COLUMN_BYTES},
        {"last_size", "To", COLUMN_BYTES},
        PLACE_COLUMNS,
    };
    size_t count = 0;
    for (uint32_t i = 0; i < place_count; i++)
        if (places[i].lives.longest_chain.steps >= LONG_CHAIN)
            rows[count++] = (struct row){{.allocs = places[i].lives.growths}, i};
    if (!count && report->output.format != FORMAT_JSON)
        return;
    rows_sort(rows, count, METRIC_ALLOCS);
    struct table *table = table_begin(&report->output, "realloc_chains",
                                      "Chains of growing reallocs: reserving the size saves them",
                                      columns, COUNT_OF(columns));
    for (size_t i = 0; i < report_limit(report, count, USUAL_CHAINS); i++) {
        const struct place_lives *place = &places[rows[i].index];
        table_number(table, place->lives.growths);
        table_number(table, place->lives.moved_bytes);
        table_number(table, place->lives.longest_chain.steps);
        table_number(table, place->lives.longest_chain.first_size);
        table_number(table, place->lives.longest_chain_end);
        table_place(table, report, &place->frame, true);
    }
    table_end(table);
}

static bool show_lifetimes(struct report *report, void *state, struct exp_error *error)
{
    (void)error;
    size_t count;
    struct row *rows = report_site_rows(report, &count);
    struct place_lives *places = add_up(state, rows, &count);
    rows_sort(rows, count, report->sort == METRIC_COUNT ? METRIC_ALLOCS : report->sort);
    totals_begin(report);
    size_t shown = report_limit(report, count, USUAL_PLACES);
    write_lives(state, places, rows, shown);
    report_omitted(report, count - shown, "place", "places");
    write_chains(report, places, rows, count);
    free(places);
    free(rows);
    return true;
}

ANALYZER_VIEW(lifetimes, .name = "lifetimes",
              .summary = "how long each place's blocks live; chains of reallocs",
              .needs_events = true, .prepare = prepare_lifetimes, .show = show_lifetimes,
              .release = release_lifetimes);
