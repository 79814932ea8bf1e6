/* The block types of an Erlang VM over time. Elsewhere, the allocating functions stand in. */
#include "analyzer/views/history.h"
#include "analyzer/views/report.h"

#include <stdlib.h>

enum { TYPES_IN_TEXT = 4, TOTAL_COLUMNS = 4 };

struct block_types {
    struct report *report;
    struct string_set names; /* numbered like the history's series */
    struct id_map by_site;   /* a name's number, plus 1 */
    struct history history;
    /* What ended processes left. It goes only once more happens, so the last row shows it. */
    struct id_map left_bytes; /* by a name's number */
    uint64_t left_time;
};

static size_t type_of(struct block_types *view, const struct model_event *event)
{
    uint64_t known = id_map_get(&view->by_site, event->site);
    if (known)
        return known - 1;
    struct frame_walk walk = place_walk(&view->report->folding, event->stack);
    struct source_frame place;
    size_t number = string_set_add(&view->names, frame_walk_next(&walk, &place) ? place.label : "");
    id_map_put(&view->by_site, event->site, number + 1);
    return number;
}

static void drop_what_was_left(struct block_types *view)
{
    for (size_t i = 0; i < view->left_bytes.capacity; i++) {
        struct id_map_slot slot = view->left_bytes.slots[i];
        if (slot.value)
            history_add(&view->history, slot.key, view->left_time, (int64_t)slot.value);
    }
    id_map_clear(&view->left_bytes);
}

static void observe(void *context, const struct model_event *event)
{
    struct block_types *view = context;
    if (event->kind != view->report->kind)
        return;
    size_t type = type_of(view, event);
    if (event->change == CHANGE_LEAKED) {
        uint64_t left = id_map_remove(&view->left_bytes, type) + event->amount.bytes;
        if (left)
            id_map_put(&view->left_bytes, type, left);
        view->left_time = event->time;
        return;
    }
    if (view->left_bytes.count)
        drop_what_was_left(view);
    history_add(&view->history, type, event->time, event->amount.bytes);
}

static void *prepare(struct report *report)
{
    struct block_types *view = mem_zeroed(1, sizeof *view);
    view->report = report;
    model_observe(report->model, (struct model_observer){.changed = observe, .context = view});
    return view;
}

/* By each type's own highest level. */
static struct row *rank_types(const struct history *history)
{
    struct row *rows = mem_zeroed(history->series_count + 1, sizeof *rows);
    for (size_t i = 0; i < history->series_count; i++)
        rows[i] = (struct row){.figures.peak_bytes = history->series[i].highest, .index = i};
    rows_sort(rows, history->series_count, METRIC_PEAK_BYTES);
    return rows;
}

static void add_totals(struct table *table, const struct history *history, size_t interval)
{
    table_number(table, (interval + 1) * history->interval);
    table_number(table, history_level(&history->total, interval));
    table_number(table, history->extremes[interval].lowest);
    table_number(table, history->extremes[interval].highest);
}

/* The totals, and a column for each of `types`. */
static void show_intervals(struct block_types *view, const struct row *types, size_t count)
{
    const struct history *history = &view->history;
    struct column *columns = mem_zeroed(TOTAL_COLUMNS + count, sizeof *columns);
    columns[0] = (struct column){"until", "Until", COLUMN_DURATION};
    columns[1] = (struct column){"live_bytes", "Total", COLUMN_BYTES};
    columns[2] = (struct column){"lowest_bytes", "Lowest", COLUMN_BYTES};
    columns[3] = (struct column){"highest_bytes", "Highest", COLUMN_BYTES};
    for (size_t i = 0; i < count; i++) {
        const char *name = view->names.list.items[types[i].index];
        columns[TOTAL_COLUMNS + i] = (struct column){name, name, COLUMN_BYTES};
    }
    struct table *table =
        table_begin(&view->report->output, "intervals", "Live bytes at the end of each interval",
                    columns, TOTAL_COLUMNS + count);
    for (size_t interval = 0; interval < history->used; interval++) {
        add_totals(table, history, interval);
        for (size_t i = 0; i < count; i++)
            table_number(table, history_level(&history->series[types[i].index], interval));
    }
    table_end(table);
    free(columns);
}

/* In JSON a type's name is a value, never a key. */
static void show_types_as_json(struct block_types *view, const struct row *types, size_t count)
{
    struct json *json = &view->report->output.json;
    json_begin_array(json, "block_types");
    for (size_t i = 0; i < count; i++) {
        const struct history_series *series = &view->history.series[types[i].index];
        json_begin_object(json, NULL);
        json_string(json, "name", view->names.list.items[types[i].index]);
        json_unsigned(json, "highest_bytes", series->highest);
        json_begin_array(json, "live_bytes");
        for (size_t interval = 0; interval < view->history.used; interval++)
            json_unsigned(json, NULL, history_level(series, interval));
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static bool show(struct report *report, void *state, struct exp_error *error)
{
    if (report->model->experiment_count > 1)
        return exp_fail(error, "the view block-types takes one experiment at a time");
    struct block_types *view = state;
    enum output_format format = report->output.format;
    history_coarsen(&view->history);
    struct row *types = rank_types(&view->history);
    size_t count = view->history.series_count;
    size_t shown = report_limit(report, count, format == FORMAT_TEXT ? TYPES_IN_TEXT : 0);
    show_intervals(view, types, format == FORMAT_JSON ? 0 : shown);
    if (format == FORMAT_JSON)
        show_types_as_json(view, types, shown);
    report_omitted(report, count - shown, "block type", "block types");
    free(types);
    return true;
}

static void release(void *state)
{
    struct block_types *view = state;
    string_set_clear(&view->names);
    id_map_clear(&view->by_site);
    id_map_clear(&view->left_bytes);
    history_deinit(&view->history);
    free(view);
}

ANALYZER_VIEW(block_types, .name = "block-types",
              .summary = "live bytes of the largest block types over time", .prepare = prepare,
              .show = show, .release = release);
