/* Figures by function: with all that it calls, and for the allocations whose place it holds. */
#include "analyzer/support/function_name.h"
#include "analyzer/views/totals.h"

#include <stdlib.h>
#include <string.h>

enum { USUAL_FUNCTIONS = 25 };

struct function_sum {
    struct figures inclusive, exclusive;
    size_t last_site; /* 1 + the row that was added last, so that recursion counts once */
};

struct function_sums {
    struct function_sum *items; /* numbered like the call tree's functions */
    size_t count;
};

static struct function_sum *sum_of(struct function_sums *sums, struct call_tree *tree,
                                   uint32_t stack)
{
    uint32_t function = stack_function(tree, stack);
    while (sums->count <= function)
        (void)MEM_APPEND(sums->items, sums->count);
    return &sums->items[function];
}

static struct function_sums add_up(struct report *report)
{
    struct call_tree *tree = &report->model->tree;
    struct function_sums sums = {0};
    size_t count;
    struct row *sites = report_site_rows(report, &count);
    for (size_t i = 0; i < count; i++) {
        uint32_t stack = report->model->sites[sites[i].index].stack;
        uint32_t place = place_stack(&report->folding, stack);
        figures_add(&sum_of(&sums, tree, place)->exclusive, &sites[i].figures);
        for (; stack != STACK_EMPTY; stack = tree->nodes[stack].caller) {
            struct function_sum *sum = sum_of(&sums, tree, stack);
            if (sum->last_site != i + 1)
                figures_add(&sum->inclusive, &sites[i].figures);
            sum->last_site = i + 1;
        }
    }
    free(sites);
    return sums;
}

static void add_row(struct report *report, struct table *table, uint32_t index,
                    const struct function_sum *sum)
{
    const struct function *function = &report->model->tree.functions[index];
    bool is_text = report->output.format == FORMAT_TEXT;
    char *name = is_text ? function_name_short(function->label) : mem_string(function->label);
    table_figures(table, &sum->inclusive);
    table_figures(table, &sum->exclusive);
    table_text(table, name);
    table_text(table, function->object);
    free(name);
}

static bool show_functions(struct report *report, void *state, struct exp_error *error)
{
    (void)state;
    (void)error;
    static const struct column columns[] = {
        FIGURE_COLUMNS,
        {"self_peak_bytes", "Self at peak", COLUMN_BYTES},
        {"self_leaked_bytes", NULL, COLUMN_BYTES},
        {"self_leaked_blocks", NULL, COLUMN_COUNT},
        {"self_bytes", "Self allocated", COLUMN_BYTES},
        {"self_allocs", NULL, COLUMN_COUNT},
        {"function", "Function", COLUMN_TEXT},
        {"object", NULL, COLUMN_TEXT},
    };
    struct function_sums sums = add_up(report);
    struct row *rows = mem_zeroed(sums.count, sizeof *rows);
    size_t count = 0;
    for (uint32_t i = 0; i < sums.count; i++) {
        const struct function_sum *sum = &sums.items[i];
        if (sum->last_site)
            rows[count++] =
                (struct row){report->sort_exclusive ? sum->exclusive : sum->inclusive, i};
    }
    rows_sort(rows, count, report_sort(report, METRIC_PEAK_BYTES));

    if (report->output.format == FORMAT_JSON)
        totals_json(report);
    size_t shown = report_limit(report, count, USUAL_FUNCTIONS);
    struct table *table =
        table_begin(&report->output, "functions", "Functions, with all that they call", columns,
                    COUNT_OF(columns));
    for (size_t i = 0; i < shown; i++)
        add_row(report, table, rows[i].index, &sums.items[rows[i].index]);
    table_end(table);
    report_omitted(report, count - shown, "function", "functions");
    free(rows);
    free(sums.items);
    return true;
}

ANALYZER_VIEW(functions, .name = "functions",
              .summary = "inclusive and exclusive figures by function", .show = show_functions);
