#include "analyzer/html/columns.h"

#include "analyzer/query/tallies.h"

#include <stdlib.h>

/* `value` is an expression in `i`. */
#define WRITE_COLUMN(json, key, count, value)          \
    do {                                               \
        json_begin_array(json, key);                   \
        for (size_t i = 0; i < (count); i++)           \
            json_signed(json, NULL, (int64_t)(value)); \
        json_end_array(json);                          \
    } while (false)

void columns_write_excerpt(const struct excerpt *excerpt, struct json *json)
{
    json_begin_array(json, "frames");
    for (size_t i = 0; i < excerpt->frame_count; i++) {
        json_begin_object(json, NULL);
        page_frame_write(&excerpt->all_frames->items[excerpt->frames[i]], json);
        json_end_object(json);
    }
    json_end_array(json);

    const struct path_node *nodes = excerpt->tree.nodes;
    json_begin_object(json, "nodes");
    WRITE_COLUMN(json, "parent_distance", excerpt->tree.count, i - nodes[i].parent);
    WRITE_COLUMN(json, "frame", excerpt->tree.count, (int32_t)nodes[i].key);
    json_end_object(json);

    json_begin_object(json, "stacks");
    WRITE_COLUMN(json, "node", excerpt->stack_count, excerpt->stacks[i].node);
    WRITE_COLUMN(json, "place", excerpt->stack_count, excerpt->stacks[i].place);
    json_end_object(json);

    json_begin_object(json, "pruned");
    json_unsigned(json, "stacks", excerpt->leaves_left_out);
    json_unsigned(json, "places", excerpt->places_left_out);
    json_end_object(json);
}

static bool is_known(enum metric metric, const struct figures *totals)
{
    if (metric == METRIC_KEPT_BYTES || metric == METRIC_KEPT_BLOCKS)
        return totals->has_shutdown;
    if (metric == METRIC_LASTING_BYTES || metric == METRIC_LASTING_BLOCKS)
        return false;
    return !metric_is_class(metric) || totals->has_classes;
}

void columns_write_figures(struct json *json, const char *key, const struct figures *rows,
                           size_t count, const struct figures *totals)
{
    json_begin_object(json, key);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (is_known(metric, totals))
            WRITE_COLUMN(json, metric_name(metric), count, MIN(rows[i].of[metric], INT64_MAX));
    json_end_object(json);
}

void columns_write_functions(const struct excerpt *excerpt, struct findings *found,
                             struct json *json)
{
    size_t tally_count, count = 0;
    struct tally *tallies = tallies_by(found, BY_FUNCTION, &tally_count);
    struct figures *rows = NULL;
    uint32_t *numbers = mem_zeroed(tally_count + 1, sizeof *numbers);
    json_begin_object(json, "functions");
    json_begin_array(json, "of_frame");
    for (size_t i = 0; i < excerpt->frame_count; i++) {
        uint32_t function = excerpt->all_frames->items[excerpt->frames[i]].function;
        bool is_shown = function < tally_count && !tallies[function].is_plumbing;
        if (is_shown && !numbers[function]) {
            *MEM_APPEND(rows, count) = tallies[function].inclusive;
            numbers[function] = (uint32_t)count;
        }
        json_signed(json, NULL, is_shown ? (int64_t)numbers[function] - 1 : -1);
    }
    json_end_array(json);
    columns_write_figures(json, "figures", rows, count, &found->totals);
    json_end_object(json);
    free(numbers);
    free(rows);
    free(tallies);
}

static int compare_changes(const void *left, const void *right)
{
    const struct slice_change *a = left, *b = right;
    return a->of != b->of ? (a->of > b->of) - (a->of < b->of)
                          : (a->site > b->site) - (a->site < b->site);
}

/* With stacks in place of sites, and in an order that compresses well. */
static struct slice_changes changes_by_stack(const struct excerpt *excerpt,
                                             const struct slice *slice)
{
    struct slice_sums sums = {0};
    for (size_t i = 0; i < slice->changes.count; i++) {
        struct slice_change change = slice->changes.items[i];
        change.site = excerpt->stack_of_leaf[change.site];
        if (change.site != NO_STACK)
            slice_sums_add(&sums, change);
    }
    struct slice_changes changes = slice_sums_copy(&sums);
    slice_sums_deinit(&sums);
    qsort(changes.items, changes.count, sizeof *changes.items, compare_changes);
    return changes;
}

static void write_slice(const struct excerpt *excerpt, const struct slice *slice,
                        int64_t block_unit, struct json *json)
{
    struct slice_changes changes = changes_by_stack(excerpt, slice);
    const struct slice_change *items = changes.items;
    json_begin_object(json, NULL);
    json_unsigned(json, "time", slice->time);
    json_unsigned(json, "level", slice->level);
    WRITE_COLUMN(json, "stack_step", changes.count,
                 (int64_t)items[i].site - (i ? items[i - 1].site : 0));
    WRITE_COLUMN(json, "of", changes.count, (int32_t)items[i].of);
    WRITE_COLUMN(json, "bytes", changes.count, items[i].amount.bytes);
    WRITE_COLUMN(json, "blocks", changes.count, items[i].amount.blocks / block_unit);
    json_end_object(json);
    free(changes.items);
}

void columns_write_history(const struct excerpt *excerpt, const struct slices *slices,
                           struct json *json)
{
    int64_t block_unit = slices->model->sample_bytes ? 1 : ONE_BLOCK;
    json_begin_object(json, "history");
    json_unsigned(json, "first_known", slices->first_known);
    json_signed(json, "one_block", ONE_BLOCK / block_unit);
    json_begin_array(json, "slices");
    for (size_t i = 0; i < slices->count; i++)
        write_slice(excerpt, &slices->items[i], block_unit, json);
    json_end_array(json);
    json_end_object(json);
}
