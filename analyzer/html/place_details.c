#include "analyzer/html/place_details.h"

#include "analyzer/output/verdict.h"
#include "analyzer/query/growing.h"

#include <stdlib.h>

static void write_others(const struct excerpt *excerpt, struct json *json)
{
    page_frame_write(&excerpt->all_frames->items[FRAME_SMALLER_PLACES], json);
}

/* By the index of a kept place; `of` tells the spread and the class. For the caller to free. */
static struct slice_sums *spreads_by_place(const struct excerpt *excerpt,
                                           const struct spreads *spreads)
{
    struct slice_sums *sums = mem_zeroed(excerpt->place_count + 1, sizeof *sums);
    for (const struct spread_count *count = spreads->counts;
         count && count < spreads->counts + spreads->count; count++) {
        uint32_t stack = excerpt->stack_of_leaf[count->site];
        if (stack != NO_STACK)
            slice_sums_add(&sums[excerpt->stacks[stack].place],
                           (struct slice_change){count->spread, count->class, {count->blocks, 0}});
    }
    return sums;
}

/* As pairs of a class and its blocks. */
static void write_spread(struct json *json, const char *key, const struct slice_changes *counts,
                         enum spread spread)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < counts->count; i++) {
        if (counts->items[i].site != spread)
            continue;
        json_begin_array(json, NULL);
        json_unsigned(json, NULL, counts->items[i].of);
        json_unsigned(json, NULL, whole_blocks((uint64_t)counts->items[i].amount.blocks));
        json_end_array(json);
    }
    json_end_array(json);
}

static void write_place(const struct place_table *table, uint32_t index, struct json *json)
{
    const struct place *place = &table->places[index];
    page_frame_write(&(struct page_frame){place->frame, table->found, NO_FUNCTION}, json);
    json_unsigned(json, "id", index);
    if (place->lives.blocks > 0) {
        json_unsigned(json, "mean_life", (uint64_t)(lives_mean(&place->lives, IN_TIME) + 0.5));
        json_unsigned(json, "longest_life", place->lives.longest[IN_TIME]);
    }
    if (!place->verdict.kind)
        return;
    char *evidence = verdict_evidence(table->found->model, &place->verdict);
    json_string(json, "verdict", verdict_name(place->verdict.kind));
    json_string(json, "verdict_text", verdict_text(&place->verdict).text);
    json_string(json, "evidence", evidence);
    free(evidence);
}

static void write_growing(const struct excerpt *excerpt, const struct place_table *table,
                          struct json *json)
{
    size_t count;
    struct row *rows = growing_places(table, &count);
    json_begin_array(json, "growing");
    for (size_t i = 0; i < count; i++) {
        uint32_t stack = excerpt->stack_of_leaf[table->places[rows[i].index].verdict.site];
        json_begin_object(json, NULL);
        json_unsigned(json, "bytes", rows[i].figures.kept_bytes);
        json_unsigned(json, "stack", stack);
        json_end_object(json);
    }
    json_end_array(json);
    free(rows);
}

void place_details_write(const struct excerpt *excerpt, const struct place_table *table,
                         const struct spreads *spreads, struct json *json)
{
    struct slice_sums *counts = spreads_by_place(excerpt, spreads);
    json_begin_array(json, "places");
    for (size_t i = 0; i < excerpt->place_count; i++) {
        json_begin_object(json, NULL);
        if (excerpt->places[i] == NO_PLACE)
            write_others(excerpt, json);
        else
            write_place(table, excerpt->places[i], json);
        write_spread(json, "sizes", &counts[i].changes, SPREAD_OF_SIZES);
        write_spread(json, "lives", &counts[i].changes, SPREAD_OF_LIVES);
        json_end_object(json);
        slice_sums_deinit(&counts[i]);
    }
    json_end_array(json);
    free(counts);
    write_growing(excerpt, table, json);
}

struct page_frame changed_place_frame(const struct comparison *comparison, uint32_t place)
{
    const struct change *change = &comparison->places[place];
    return (struct page_frame){frame_at(site_walk(change->found, change->site)), change->found,
                               NO_FUNCTION};
}

void place_details_write_changes(const struct excerpt *excerpt, const struct comparison *comparison,
                                 struct json *json)
{
    json_begin_array(json, "places");
    for (size_t i = 0; i < excerpt->place_count; i++) {
        json_begin_object(json, NULL);
        if (excerpt->places[i] == NO_PLACE) {
            write_others(excerpt, json);
        } else {
            struct page_frame frame = changed_place_frame(comparison, excerpt->places[i]);
            page_frame_write(&frame, json);
            json_bool(json, "is_gone", frame.found == comparison->old);
        }
        json_end_object(json);
    }
    json_end_array(json);
    json_begin_array(json, "growing");
    json_end_array(json);
}
