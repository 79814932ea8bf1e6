/* For a function: who called it, and where below it the memory was allocated. In a recursion the
 * outermost call has the caller and the innermost the callee, so that each side adds up. */
#include "analyzer/output/frames.h"
#include "analyzer/query/tallies.h"
#include "analyzer/views/view.h"

#include <stdlib.h>

enum { USUAL_FUNCTIONS = 3, USUAL_NEIGHBOURS = 6 };

/* A row's index is a function's number. */
struct side {
    struct row *rows;
    size_t count;
    struct id_map numbers;
};

struct panel {
    struct side callers, callees;
    struct figures self; /* with the wrappers below it */
    size_t last_site;
    uint32_t outermost, innermost; /* in that site's path */
};

struct panels {
    const struct report *report;
    struct tally *tallies;
    struct panel *items;
    struct id_map numbers; /* function -> 1 + its panel */
};

static uint32_t function_at(const struct panels *panels, const struct path *path, size_t depth)
{
    return panels->report->found->outline.lines[path->lines[depth]].numbers[BY_FUNCTION];
}

static void add_neighbour(struct side *side, uint32_t function, const struct figures *figures)
{
    uint64_t number = id_map_get(&side->numbers, function);
    if (!number) {
        MEM_APPEND(side->rows, side->count)->index = function;
        id_map_put(&side->numbers, function, number = side->count);
    }
    figures_add(&side->rows[number - 1].figures, figures);
}

static struct panel *panel_at(const struct panels *panels, const struct path *path, size_t depth)
{
    uint64_t number = id_map_get(&panels->numbers, function_at(panels, path, depth));
    return number ? &panels->items[number - 1] : NULL;
}

/* The depth of the caller (`step` 1) or callee (-1). A script's are its own kind, if there are any.
 */
static size_t neighbour(const struct panels *panels, const struct path *path, size_t depth,
                        int step)
{
    const struct outline_line *lines = panels->report->found->outline.lines;
    if (path->has_script && !frame_is_native(&lines[path->lines[depth]].frame))
        for (size_t next = depth + step; next >= path->place && next < path->length; next += step)
            if (!frame_is_native(&lines[path->lines[next]].frame))
                return next;
    return depth + step;
}

static void add_site(struct panels *panels, const struct row *site)
{
    struct path path = site_path(panels->report->found, site->index);
    for (uint32_t depth = 0; depth < path.length; depth++) {
        struct panel *panel = panel_at(panels, &path, depth);
        if (!panel)
            continue;
        if (panel->last_site != site->index + 1 || panel->innermost < path.place)
            panel->innermost = depth;
        panel->outermost = depth;
        panel->last_site = site->index + 1;
    }
    for (size_t depth = 0; depth < path.length; depth++) {
        struct panel *panel = panel_at(panels, &path, depth);
        if (panel && depth == panel->outermost && depth + 1 < path.length)
            add_neighbour(&panel->callers,
                          function_at(panels, &path, neighbour(panels, &path, depth, 1)),
                          &site->figures);
        if (panel && depth == panel->innermost && depth && depth != path.place)
            add_neighbour(&panel->callees,
                          function_at(panels, &path, neighbour(panels, &path, depth, -1)),
                          &site->figures);
        else if (panel && depth == panel->innermost)
            figures_add(&panel->self, &site->figures);
    }
}

static const struct source_frame *frame_of(const struct panels *panels, uint32_t function)
{
    return &panels->report->found->outline.lines[panels->tallies[function].line].frame;
}

static void add_row(struct table *table, const struct panels *panels, uint32_t subject,
                    const char *relation, const struct row *row)
{
    table_text(table, frame_of(panels, subject)->label);
    table_figures(table, &row->figures);
    table_text(table, relation);
    table_place(table, frame_of(panels, row->index), false);
}

static void add_side(struct table *table, const struct panels *panels, uint32_t subject,
                     const char *relation, struct side *side)
{
    const struct report *report = panels->report;
    rows_sort(side->rows, side->count, report_sort(report, findings_usual_metric(report->found)));
    bool abridged = report->output->format == FORMAT_TEXT && report->asked->limit;
    struct figures rest = {0};
    for (size_t i = 0; i < side->count; i++) {
        if (abridged && i >= USUAL_NEIGHBOURS)
            figures_add(&rest, &side->rows[i].figures);
        else
            add_row(table, panels, subject, relation, &side->rows[i]);
    }
    if (abridged && side->count > USUAL_NEIGHBOURS) {
        char *label = mem_format("[%zu more]", side->count - USUAL_NEIGHBOURS);
        table_text(table, NULL);
        table_figures(table, &rest);
        table_text(table, relation);
        table_place(table, &(struct source_frame){.label = label}, false);
        free(label);
    }
    free(side->rows);
    id_map_clear(&side->numbers);
}

static void write_panels(struct panels *panels, const struct row *subjects, size_t count)
{
    static const struct column columns[] = {{"subject", NULL, COLUMN_TEXT},
                                            FIGURE_COLUMNS,
                                            {"relation", "", COLUMN_TEXT},
                                            PLACE_COLUMNS};
    struct output *output = panels->report->output;
    struct table *table = report_table(panels->report, "callers_callees", "Callers and callees",
                                       columns, COUNT_OF(columns));
    for (size_t i = 0; i < count; i++) {
        uint32_t subject = subjects[i].index;
        struct panel *panel = &panels->items[i];
        for (size_t cell = 0; i && output->format == FORMAT_TEXT && cell < COUNT_OF(columns);
             cell++)
            table_text(table, NULL);
        add_side(table, panels, subject, "caller", &panel->callers);
        add_row(table, panels, subject, "total",
                &(struct row){panels->tallies[subject].inclusive, subject});
        add_row(table, panels, subject, "self", &(struct row){panel->self, subject});
        add_side(table, panels, subject, "callee", &panel->callees);
    }
    table_end(table);
}

static bool show_callers_callees(const struct report *report, void *state, struct exp_error *error)
{
    (void)state;
    (void)error;
    struct panels panels = {.report = report};
    size_t all, count = 0;
    panels.tallies = tallies_by(report->found, BY_FUNCTION, &all);
    struct row *subjects = mem_zeroed(all, sizeof *subjects);
    bool named = report_subjects(report)->count;
    bool exclusive = named ? report->asked->sort_scope == SCOPE_EXCLUSIVE
                           : report->asked->sort_scope != SCOPE_INCLUSIVE;
    for (uint32_t i = 0; i < all; i++) {
        const struct tally *tally = &panels.tallies[i];
        if (tally->last_site &&
            (named ? report_is_about(report, frame_of(&panels, i)) : !tally->is_plumbing))
            subjects[count++] = (struct row){exclusive ? tally->exclusive : tally->inclusive, i};
    }
    rows_sort(subjects, count, report_sort(report, findings_usual_metric(report->found)));
    size_t shown = report_limit(report, count, USUAL_FUNCTIONS), site_count;
    panels.items = mem_zeroed(shown, sizeof *panels.items);
    for (size_t i = 0; i < shown; i++)
        id_map_put(&panels.numbers, subjects[i].index, i + 1);
    struct row *sites = site_rows(report->found, &site_count);
    for (size_t i = 0; i < site_count; i++)
        add_site(&panels, &sites[i]);

    totals_begin(report->found, report->output);
    write_panels(&panels, subjects, shown);
    report_omitted(report, count - shown, "function", "functions");
    free(sites);
    free(subjects);
    free(panels.items);
    free(panels.tallies);
    id_map_clear(&panels.numbers);
    return true;
}

ANALYZER_VIEW(callers_callees, .name = "callers-callees", .alias = "csingle", .takes_subject = true,
              .summary = "who calls a function, and what it calls", .show = show_callers_callees);
