#include "analyzer/profile/place_list.h"

#include "analyzer/views/frames.h"
#include "analyzer/views/verdicts.h"
#include "experiments/base/suggest.h"

#include <stdlib.h>
#include <string.h>

enum { CALLERS_WIDTH = 240, FIRST_VALUE_COLUMN = 1 };

static const struct column columns[] = {
    {"id", NULL, COLUMN_NUMBER},
    [FIRST_VALUE_COLUMN + PLACE_LIVE_BYTES] = {"live_bytes", NULL, COLUMN_BYTES},
    [FIRST_VALUE_COLUMN + PLACE_LIVE_BLOCKS] = {"live_blocks", NULL, COLUMN_COUNT},
    [FIRST_VALUE_COLUMN + PLACE_PEAK_BYTES] = {"peak_bytes", NULL, COLUMN_BYTES},
    [FIRST_VALUE_COLUMN + PLACE_LEAKED_BYTES] = {"leaked_bytes", NULL, COLUMN_BYTES},
    [FIRST_VALUE_COLUMN + PLACE_LEAKED_BLOCKS] = {"leaked_blocks", NULL, COLUMN_COUNT},
    [FIRST_VALUE_COLUMN + PLACE_BYTES] = {"bytes", NULL, COLUMN_BYTES},
    [FIRST_VALUE_COLUMN + PLACE_ALLOCS] = {"allocs", NULL, COLUMN_COUNT},
    [FIRST_VALUE_COLUMN + PLACE_FREES] = {"frees", NULL, COLUMN_COUNT},
    [FIRST_VALUE_COLUMN + PLACE_MEAN_LIFE] = {"mean_life", NULL, COLUMN_DURATION},
    [FIRST_VALUE_COLUMN + PLACE_LONGEST_LIFE] = {"longest_life", NULL, COLUMN_DURATION},
    VERDICT_COLUMNS,
    PLACE_COLUMNS,
    {"stacks", NULL, COLUMN_COUNT},
    {"callers", NULL, COLUMN_TEXT},
};

static uint32_t find_place(struct place_list *list, uint32_t site)
{
    struct outline *outline = &list->profile->outline;
    uint32_t index = outline_place(outline, site);
    const struct outline_line *line = &outline->lines[index];
    uint64_t number = id_map_get(&list->numbers, line->numbers[BY_LINE]);
    if (!number) {
        MEM_APPEND(list->places, list->count)->frame = line->frame;
        id_map_put(&list->numbers, line->numbers[BY_LINE], number = list->count);
    }
    return (uint32_t)(number - 1);
}

static bool outweighs(const struct figures *a, const struct figures *b)
{
    if (a->leaked_bytes + a->peak_bytes != b->leaked_bytes + b->peak_bytes)
        return a->leaked_bytes + a->peak_bytes > b->leaked_bytes + b->peak_bytes;
    return a->bytes > b->bytes;
}

static void add_site(struct place_list *list, uint32_t index)
{
    const struct profile *profile = list->profile;
    const struct model *model = profile->report->model;
    struct listed_place *place = &list->places[list->of_site[index]];
    struct figures figures = model_site_figures(model, &model->sites[index]);
    struct live_figures live = site_live_figures(&model->sites[index]);
    place->values[PLACE_LIVE_BYTES] += live.bytes;
    place->values[PLACE_LIVE_BLOCKS] += live.blocks;
    figures_add(&place->figures, &figures);
    trend_add(&place->trend, &model->sites[index].trend);
    if (index < profile->lives.count)
        lives_add(&place->lives, profile->lives.items[index]);
    if (place->site_count++ == 0)
        place->main_site = index;
    struct figures largest = model_site_figures(model, &model->sites[place->main_site]);
    if (outweighs(&figures, &largest))
        place->main_site = index;
}

void place_list_update(struct place_list *list)
{
    while (list->site_count < list->profile->report->model->site_count)
        *MEM_APPEND(list->of_site, list->site_count) = NO_PLACE;
    for (uint32_t i = 0; i < list->site_count; i++)
        if (list->of_site[i] == NO_PLACE && profile_has_site(list->profile, i))
            list->of_site[i] = find_place(list, i);
    for (size_t i = 0; i < list->count; i++)
        list->places[i] = (struct listed_place){.frame = list->places[i].frame};
    for (uint32_t i = 0; i < list->site_count; i++)
        if (list->of_site[i] != NO_PLACE)
            add_site(list, i);
    for (size_t i = 0; i < list->count; i++) {
        struct listed_place *place = &list->places[i];
        place->values[PLACE_PEAK_BYTES] = place->figures.peak_bytes;
        place->values[PLACE_LEAKED_BYTES] = place->figures.leaked_bytes;
        place->values[PLACE_LEAKED_BLOCKS] = place->figures.leaked_blocks;
        place->values[PLACE_BYTES] = place->figures.bytes;
        place->values[PLACE_ALLOCS] = place->figures.allocs;
        place->values[PLACE_FREES] = place->figures.frees;
        double mean = place->lives.count > 0 ? place->lives.sum / place->lives.count : 0;
        place->values[PLACE_MEAN_LIFE] = mean > 0 && mean < 0x1p63 ? (uint64_t)(mean + 0.5) : 0;
        place->values[PLACE_LONGEST_LIFE] = place->lives.longest;
    }
}

void place_list_deinit(struct place_list *list)
{
    free(list->places);
    free(list->of_site);
    id_map_clear(&list->numbers);
}

bool place_value_parse(const char *name, enum place_value *value, struct exp_error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (*value = 0; *value < PLACE_VALUE_COUNT; ++*value) {
        if (strcmp(columns[FIRST_VALUE_COLUMN + *value].key, name) == 0)
            return true;
        suggestion_consider(&suggestion, columns[FIRST_VALUE_COLUMN + *value].key);
    }
    suggestion_fail(&suggestion, "column", "", error);
    return false;
}

struct ordering {
    const struct listed_place *places;
    enum place_value value;
};

static int compare_places(const void *left, const void *right, void *context)
{
    const struct ordering *ordering = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    uint64_t x = ordering->places[a].values[ordering->value];
    uint64_t y = ordering->places[b].values[ordering->value];
    return x != y ? (x < y) - (x > y) : (a > b) - (a < b);
}

uint32_t *place_list_order(const struct place_list *list, enum place_value value)
{
    uint32_t *numbers = mem_zeroed(list->count + 1, sizeof *numbers);
    for (uint32_t i = 0; i < list->count; i++)
        numbers[i] = i;
    qsort_r(numbers, list->count, sizeof *numbers, compare_places,
            &(struct ordering){list->places, value});
    return numbers;
}

static void write_if_known(struct table *table, bool known, uint64_t value)
{
    if (known)
        table_number(table, value);
    else
        table_text(table, NULL);
}

static void write_place(const struct place_list *list, struct table *table, uint32_t number)
{
    struct report *report = list->profile->report;
    const struct listed_place *place = &list->places[number];
    table_number(table, number);
    for (enum place_value value = 0; value < PLACE_VALUE_COUNT; value++) {
        bool known = value == PLACE_PEAK_BYTES ? !list->profile->from_statistics
                                               : value < PLACE_MEAN_LIFE || place->lives.count > 0;
        write_if_known(table, known, place->values[value]);
    }
    if (list->profile->following) { /* a site has no history until its process ends */
        table_text(table, NULL);
        table_text(table, NULL);
    } else {
        table_leak_verdict(table, &place->trend, &place->figures);
    }
    table_place(table, &(struct report){.output.format = FORMAT_JSON}, &place->frame, true);

    table_number(table, place->site_count);
    uint32_t stack = report->model->sites[place->main_site].stack;
    char *callers =
        frames_in_line(place_walk(&report->folding, stack), place->frame.label, CALLERS_WIDTH);
    table_text(table, callers);
    free(callers);
}

void place_list_write(const struct place_list *list, struct output *output, const uint32_t *numbers,
                      size_t count)
{
    struct table *table = table_begin(output, "places", NULL, columns, COUNT_OF(columns));
    for (size_t i = 0; i < count; i++)
        write_place(list, table, numbers[i]);
    table_end(table);
}
