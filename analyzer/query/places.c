#include "analyzer/query/places.h"

#include "analyzer/query/interpreter_losses.h"
#include "analyzer/query/lost.h"

#include <stdlib.h>

void place_table_deinit(struct place_table *table)
{
    free(table->places);
    free(table->sites);
    id_map_clear(&table->numbers);
}

static const struct outline_line *line_of(struct place_table *table, uint32_t site)
{
    struct outline *outline = &table->found->outline;
    while (table->site_count <= site)
        (void)MEM_APPEND(table->sites, table->site_count);
    if (!table->sites[site].line) {
        const struct outline_line *line =
            outline_place(outline, table->found->model->sites[site].stack);
        table->sites[site].line = (uint32_t)(line - outline->lines) + 1;
    }
    return &outline->lines[table->sites[site].line - 1];
}

uint32_t place_of_site(const struct place_table *table, uint32_t site)
{
    if (site >= table->site_count || !table->sites[site].line)
        return NO_PLACE;
    const struct outline_line *line = &table->found->outline.lines[table->sites[site].line - 1];
    return (uint32_t)id_map_get(&table->numbers, line->numbers[BY_LINE]) - 1;
}

void place_table_add(struct place_table *table, uint32_t site, const struct figures *figures)
{
    const struct findings *found = table->found;
    const struct outline_line *line = line_of(table, site);
    uint64_t number = id_map_get(&table->numbers, line->numbers[BY_LINE]);
    if (!number) {
        (void)MEM_APPEND(table->places, table->count);
        id_map_put(&table->numbers, line->numbers[BY_LINE], number = table->count);
    }
    struct place *place = &table->places[number - 1];
    figures_add(&place->figures, figures);
    if (found->ages)
        lives_add(&place->lives, ages_of_site(found->ages, site));
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        struct largest_site *largest = &place->largest[metric];
        uint64_t value = figures->of[metric];
        if (!place->site_count || value > largest->value ||
            (value == largest->value && figures->bytes > largest->bytes))
            *largest = (struct largest_site){value, figures->bytes, site};
    }
    if (place->largest[METRIC_BYTES].site == site)
        place->frame = line->frame;
    place->site_count++;
}

static struct figures figures_of(const struct place_table *table, uint32_t index)
{
    const struct model *model = table->found->model;
    if (table->losses == LOST_BY_BLOCK)
        return model_site_figures(model, &model->sites[index]);
    struct figures figures = site_structure_figures(model, &model->sites[index]);
    if (table->losses == LOST_BY_OWN_STRUCTURE && site_dropped_by(table->found, index))
        figures.lost_bytes = figures.lost_blocks = figures.indirectly_lost_bytes = 0;
    return figures;
}

static void judge(const struct place_table *table, struct place *place)
{
    uint32_t *sites = mem_zeroed(place->site_count, sizeof *sites), count = 0;
    for (uint32_t i = place->last_site; i; i = table->sites[i - 1].previous)
        sites[count++] = i - 1;
    place->verdict = verdict_of(table->found->model, sites, count, &place->figures);
    free(sites);
}

void place_table_update(struct place_table *table)
{
    const struct model *model = table->found->model;
    for (size_t i = 0; i < table->count; i++)
        table->places[i] = (struct place){0};
    for (uint32_t i = 0; i < model->site_count; i++) {
        /* A reset of live statistics may empty a site; its place stays. */
        if (table->skips_launchers && site_is_launchers(model, &model->sites[i]))
            continue;
        if (findings_have_site(table->found, i) || place_of_site(table, i) != NO_PLACE) {
            struct figures figures = figures_of(table, i);
            place_table_add(table, i, &figures);
            struct place *place = &table->places[place_of_site(table, i)];
            table->sites[i].previous = place->last_site;
            place->last_site = i + 1;
        }
    }
    for (size_t i = 0; i < table->count; i++)
        judge(table, &table->places[i]);
}

struct row *places_ranked(const struct place_table *table, enum metric metric)
{
    struct row *rows = mem_zeroed(table->count, sizeof *rows);
    for (uint32_t i = 0; i < table->count; i++)
        rows[i] = (struct row){table->places[i].figures, i};
    rows_sort(rows, table->count, metric);
    return rows;
}

struct culprit stack_culprit(struct findings *found, uint32_t stack, uint64_t part, uint64_t whole)
{
    struct frame_walk place = outline_walk(&found->outline, stack);
    return (struct culprit){.place = place,
                            .own = own_code_nearest(&found->outline.own, place),
                            .part = part,
                            .whole = whole};
}

struct culprit site_culprit(struct findings *found, uint32_t site, uint64_t part, uint64_t whole)
{
    return stack_culprit(found, found->model->sites[site].stack, part, whole);
}

static uint64_t place_part_via(const struct peers *peers, const struct trail *trail)
{
    const struct place_table *table = peers->rows;
    const struct model *model = table->found->model;
    uint64_t part = 0;
    for (uint32_t i = table->places[peers->row].last_site; i; i = table->sites[i - 1].previous) {
        const struct site *site = &model->sites[i - 1];
        uint64_t value = figures_of(table, i - 1).of[peers->metric];
        if (value && stack_takes_trail(site->stack, trail))
            part += value;
    }
    return part;
}

struct culprit place_culprit(const struct place_table *table, uint32_t place, enum metric metric)
{
    const struct place *own = &table->places[place];
    struct culprit culprit = site_culprit(table->found, own->largest[metric].site,
                                          own->largest[metric].value, own->figures.of[metric]);
    culprit.looks_outward = metric == METRIC_LOST_BYTES;
    culprit.peers = (struct peers){place_part_via, table, place, metric};
    return culprit;
}

/* A place may be growing in a process that has ended, or hold more in a stack that is not. */
struct culprit place_leak_culprit(const struct place_table *table, uint32_t place)
{
    const struct place *own = &table->places[place];
    enum metric metric = own->figures.kept_bytes ? METRIC_KEPT_BYTES : METRIC_LEAKED_BYTES;
    struct culprit culprit = place_culprit(table, place, metric);
    if (own->verdict.kind != VERDICT_GROWING)
        return culprit;
    uint64_t part = figures_of(table, own->verdict.site).of[metric];
    struct culprit grower = site_culprit(table->found, own->verdict.site, part, culprit.whole);
    grower.peers = culprit.peers;
    return grower;
}
