#include "analyzer/query/growing.h"

#include "experiments/base/number_text.h"

#include <stdlib.h>

enum { GROWING_PROMOTED = 2 };

struct row *growing_places(const struct place_table *table, size_t *count)
{
    struct row *rows = NULL;
    *count = 0;
    for (uint32_t i = 0; i < table->count; i++) {
        const struct place *place = &table->places[i];
        if (place->verdict.kind != VERDICT_GROWING)
            continue;
        struct row *row = MEM_APPEND(rows, *count);
        *row = (struct row){place->figures, i};
        row->figures.kept_bytes = MAX(place->figures.kept_bytes, place->verdict.rise);
    }
    rows_sort(rows, *count, METRIC_KEPT_BYTES);
    return rows;
}

uint64_t growing_bytes(struct findings *found)
{
    struct place_table places = {.found = found};
    place_table_update(&places);
    size_t count;
    struct row *rows = growing_places(&places, &count);
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += rows[i].figures.kept_bytes;
    free(rows);
    place_table_deinit(&places);
    return bytes;
}

void warn_of_missing_history(struct findings *found)
{
    struct model *model = found->model;
    for (size_t i = 0; i < model->site_count; i++) {
        if (findings_have_site(found, i) && model->sites[i].lacks_history) {
            model_warn(model, "no_history", true,
                       "a process had too short a history to tell what grows; let it work "
                       "for longer, or record with -H on");
            return;
        }
    }
}

void warn_of_missing_collections(struct findings *found, uint64_t room)
{
    struct model *model = found->model;
    uint64_t bytes = 0;
    for (size_t i = 0; i < model->site_count; i++) {
        if (findings_have_site(found, i) && model->sites[i].lacks_collections) {
            struct figures figures = model_site_figures(model, &model->sites[i]);
            bytes += MAX(figures.leaked_bytes, figures.kept_bytes);
        }
    }
    if (bytes > room)
        model_warn(model, "uncollected", true,
                   "the garbage collector ran too seldom to tell whether %s is garbage or a leak; "
                   "let the program work for longer, or have it collect near its end",
                   text_bytes(bytes).text);
}

static bool is_growing(const struct place_table *table, const struct row *row)
{
    return table->places[row->index].verdict.kind == VERDICT_GROWING;
}

size_t places_promote_growing(const struct place_table *table, struct row *rows, size_t shown,
                              size_t room)
{
    size_t last = shown ? shown - 1 : 0, growing = 0;
    for (size_t i = 0; i < table->count && growing < GROWING_PROMOTED; i++) {
        if (!is_growing(table, &rows[i]))
            continue;
        growing++;
        while (last && is_growing(table, &rows[last]))
            last--;
        if (i < shown || (shown >= room && !last))
            continue;
        size_t target = shown < room ? shown++ : last;
        struct row displaced = rows[target];
        rows[target] = rows[i];
        rows[i] = displaced;
    }
    rows_sort(rows, shown, METRIC_KEPT_BYTES);
    for (size_t i = 0, front = 0; table->found->totals.has_shutdown && i < shown; i++) {
        struct row row = rows[i];
        if (is_growing(table, &row)) {
            memmove(rows + front + 1, rows + front, (i - front) * sizeof *rows);
            rows[front++] = row;
        }
    }
    return shown;
}
