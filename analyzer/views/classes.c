/* Java objects by class, which is the first frame of an object's stack. */
#include "analyzer/views/view.h"

#include <stdlib.h>

enum { USUAL_CLASSES = 25 };

/* A row's index is the class's frame. Classes of one name are one, whatever loaded them. */
static struct row *class_rows(const struct report *report, size_t *count)
{
    const struct call_tree *tree = &report->found->model->tree;
    struct id_map numbers = {0};
    size_t site_count;
    struct row *sites = site_rows(report->found, &site_count);
    struct row *rows = mem_zeroed(site_count, sizeof *rows);
    *count = 0;
    for (size_t i = 0; i < site_count; i++) {
        uint32_t frame = tree->nodes[report->found->model->sites[sites[i].index].stack].frame;
        if (!frame_has_role(&tree->frames[frame], "class"))
            frame = FRAME_NO_STACK;
        uint64_t number = id_map_get(&numbers, frame + UINT64_C(1));
        if (!number) {
            rows[*count].index = frame;
            id_map_put(&numbers, frame + UINT64_C(1), number = ++*count);
        }
        figures_add(&rows[number - 1].figures, &sites[i].figures);
    }
    id_map_clear(&numbers);
    free(sites);
    return rows;
}

static bool show_classes(const struct report *report, void *state, struct exp_error *error)
{
    (void)state;
    if (report->found->kind != EXP_KIND_JAVA)
        return exp_fail(error, "only Java objects have classes: give --kind java");
    static const struct column columns[] = {FIGURE_COLUMNS, {"class", "Class", COLUMN_TEXT}};
    size_t count;
    struct row *rows = class_rows(report, &count);
    rows_sort(rows, count, report_sort(report, METRIC_LEAKED_BYTES));

    if (report->output->format == FORMAT_JSON)
        totals_json(report->found, &report->output->json);
    size_t shown = report_limit(report, count, USUAL_CLASSES);
    struct table *table =
        report_table(report, "classes",
                     count ? "Java objects by class" : "No Java objects: record with collect -j on",
                     columns, COUNT_OF(columns));
    for (size_t i = 0; i < shown; i++) {
        uint32_t frame = rows[i].index;
        table_figures(table, &rows[i].figures);
        table_text(table,
                   frame == FRAME_NO_STACK ? NULL : report->found->model->tree.frames[frame].name);
    }
    table_end(table);
    report_omitted(report, count - shown, "class", "classes");
    free(rows);
    return true;
}

ANALYZER_VIEW(classes, .name = "classes", .summary = "Java objects by class",
              .default_kind = SHOWS_JAVA, .show = show_classes);
