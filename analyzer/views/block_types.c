/* The block types of an Erlang VM over time. Elsewhere, the allocating functions stand in. */
#include "analyzer/model/history.h"
#include "analyzer/query/callers.h"
#include "analyzer/views/view.h"

#include <stdlib.h>

enum { TYPES_IN_TEXT = 4, TOTAL_COLUMNS = 4, MOST_INTERVALS = 20, TOTAL = 0 };

struct block_types {
    const struct report *report;
    struct string_set names; /* the history's series follow the total in this order */
    struct id_map by_site;   /* a name's number, plus 1 */
    struct history history;
};

static size_t type_of(struct block_types *view, const struct model_event *event)
{
    uint64_t known = id_map_get(&view->by_site, event->site);
    if (known)
        return known - 1;
    const char *name = frame_at(site_walk(view->report->found, event->site)).label;
    size_t number = string_set_add(&view->names, name);
    id_map_put(&view->by_site, event->site, number + 1);
    return number;
}

static void note_change(void *context, const struct model_event *event)
{
    struct block_types *view = context;
    if (event->kind != view->report->found->kind)
        return;
    const size_t series[] = {TOTAL, 1 + type_of(view, event)};
    history_reserve(&view->history, series[1] + 1);
    for (size_t i = 0; i < COUNT_OF(series); i++)
        if (event->change == CHANGE_LEAKED || event->change == CHANGE_DROPPED)
            history_leave(&view->history, series[i], event->time, (uint64_t)event->amount.bytes);
        else
            history_change(&view->history, series[i], event->time, (uint64_t)event->amount.bytes);
}

static void *prepare(const struct report *report)
{
    struct block_types *view = mem_zeroed(1, sizeof *view);
    view->report = report;
    /* Decimal steps keep the intervals round. */
    view->history = (struct history){.interval = 1000, .most_cells = 100, .factor = 10};
    history_reserve(&view->history, TOTAL + 1);
    model_listen(report->found->model,
                 (struct model_listener){.changed = note_change, .context = view});
    return view;
}

static size_t interval_count(const struct block_types *view)
{
    return view->history.series[TOTAL].used;
}

static struct history_cell type_cell(const struct block_types *view, size_t type, size_t interval)
{
    return history_cell_at(&view->history.series[1 + type], interval);
}

/* By each type's own highest level. */
static struct row *rank_types(const struct block_types *view)
{
    size_t count = view->names.list.count;
    struct row *rows = mem_zeroed(count + 1, sizeof *rows);
    for (size_t i = 0; i < count; i++) {
        uint64_t highest = 0;
        for (size_t interval = 0; interval < interval_count(view); interval++)
            highest = MAX(highest, type_cell(view, i, interval).highest);
        rows[i] = (struct row){.figures.peak_bytes = highest, .index = i};
    }
    rows_sort(rows, count, METRIC_PEAK_BYTES);
    return rows;
}

static void add_totals(struct table *table, const struct history *history, size_t interval)
{
    struct history_cell total = history_cell_at(&history->series[TOTAL], interval);
    table_number(table, (interval + 1) * history->interval);
    table_number(table, total.last);
    table_number(table, total.lowest);
    table_number(table, total.highest);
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
        table_begin(view->report->output, "intervals", "Live bytes at the end of each interval",
                    columns, TOTAL_COLUMNS + count);
    for (size_t interval = 0; interval < interval_count(view); interval++) {
        add_totals(table, history, interval);
        for (size_t i = 0; i < count; i++)
            table_number(table, type_cell(view, types[i].index, interval).last);
    }
    table_end(table);
    free(columns);
}

/* In JSON a type's name is a value, never a key. */
static void show_types_as_json(struct block_types *view, const struct row *types, size_t count)
{
    struct json *json = &view->report->output->json;
    json_begin_array(json, "block_types");
    for (size_t i = 0; i < count; i++) {
        json_begin_object(json, NULL);
        json_string(json, "name", view->names.list.items[types[i].index]);
        json_unsigned(json, "highest_bytes", types[i].figures.peak_bytes);
        json_begin_array(json, "live_bytes");
        for (size_t interval = 0; interval < interval_count(view); interval++)
            json_unsigned(json, NULL, type_cell(view, types[i].index, interval).last);
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static bool show(const struct report *report, void *state, struct exp_error *error)
{
    if (report->found->model->experiment_count > 1)
        return exp_fail(error, "the view block-types takes one experiment at a time");
    struct block_types *view = state;
    enum output_format format = report->output->format;
    if (interval_count(view) > MOST_INTERVALS)
        history_join(&view->history, howmany(interval_count(view), 2) <= MOST_INTERVALS ? 2 : 5);
    struct row *types = rank_types(view);
    size_t count = view->names.list.count;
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
    history_deinit(&view->history);
    free(view);
}

ANALYZER_VIEW(block_types, .name = "block-types",
              .summary = "live bytes of the largest block types over time", .prepare = prepare,
              .show = show, .release = release);
