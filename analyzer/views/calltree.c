/* Call paths as a tree: from main down to the places, or from the places up. */
#include "analyzer/output/text.h"
#include "analyzer/symbols/function_name.h"
#include "analyzer/views/frames.h"
#include "analyzer/views/outline.h"
#include "analyzer/views/totals.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { USUAL_BRANCHES = 25, ROOT = 0, TREE_WIDTH = 72, DEEPEST_INDENT = 20 };

struct branch {
    struct figures inclusive, exclusive;
    uint32_t line;                                          /* in the outline */
    uint32_t parent, first_child, last_child, next_sibling; /* links hold only what is shown */
    uint32_t depth;
};

struct tree {
    struct report *report;
    struct outline outline;
    enum metric metric;
    struct branch *branches; /* a parent comes before its children */
    size_t count;
};

static const struct source_frame *frame_at(const struct tree *tree, const struct path *path,
                                           size_t depth)
{
    return &tree->outline.lines[path->lines[depth]].frame;
}

/* Whether most of the metric lies under some function with a name. */
static bool has_names(struct tree *tree, const struct row *sites, size_t count)
{
    uint64_t named = 0;
    for (size_t i = 0; i < count; i++) {
        struct path path = outline_path(&tree->outline, sites[i].index);
        size_t depth = path.place;
        while (depth < path.end && !frame_at(tree, &path, depth)->function)
            depth++;
        named += depth < path.end ? metric_value(&sites[i].figures, tree->metric) : 0;
    }
    return named > metric_value(&tree->report->totals, tree->metric) / 2;
}

static void grow(struct tree *tree)
{
    struct id_map numbers = {0};
    size_t site_count;
    struct row *sites = report_site_rows(tree->report, &site_count);
    MEM_APPEND(tree->branches, tree->count)->inclusive = tree->report->totals;
    /* Text passes over an interpreter's own frames, and over those without names. */
    bool abridges = report_abridges(tree->report);
    bool needs_names = abridges && has_names(tree, sites, site_count);
    for (size_t i = 0; i < site_count; i++) {
        struct path path = outline_path(&tree->outline, sites[i].index);
        bool in_script = abridges && path.has_script;
        uint32_t parent = ROOT;
        for (size_t step = 0; step < path.end - path.place; step++) {
            size_t depth = tree->report->bottom_up ? path.place + step : path.end - 1 - step;
            const struct source_frame *frame = frame_at(tree, &path, depth);
            if (depth != path.place &&
                ((in_script && frame_is_native(frame)) || (needs_names && !frame->function)))
                continue;
            uint32_t line = path.lines[depth];
            uint64_t key = (uint64_t)parent << 32 | tree->outline.lines[line].numbers[BY_FUNCTION];
            uint32_t index = (uint32_t)id_map_get(&numbers, key);
            if (!index) {
                id_map_put(&numbers, key, index = (uint32_t)tree->count);
                *MEM_APPEND(tree->branches, tree->count) =
                    (struct branch){.line = line, .parent = parent};
            }
            figures_add(&tree->branches[index].inclusive, &sites[i].figures);
            if (depth == path.place)
                figures_add(&tree->branches[index].exclusive, &sites[i].figures);
            parent = index;
        }
    }
    free(sites);
    id_map_clear(&numbers);
}

static uint64_t value_of(const struct tree *tree, uint32_t index)
{
    return metric_value(&tree->branches[index].inclusive, tree->metric);
}

/* In text, a branch that carries all of its parent shares its row. */
static bool continues_parent(const struct tree *tree, uint32_t index)
{
    uint32_t parent = tree->branches[index].parent;
    return tree->report->output.format == FORMAT_TEXT && parent != ROOT &&
           value_of(tree, index) == value_of(tree, parent);
}

static int compare_branches(const void *left, const void *right, void *tree)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    uint64_t x = value_of(tree, a), y = value_of(tree, b);
    return x != y ? (x < y) - (x > y) : (a > b) - (a < b);
}

static void attach(struct tree *tree, uint32_t index)
{
    struct branch *branch = &tree->branches[index], *parent = &tree->branches[branch->parent];
    *(parent->last_child ? &tree->branches[parent->last_child].next_sibling
                         : &parent->first_child) = index;
    parent->last_child = index;
    branch->depth = parent->depth + !continues_parent(tree, index);
}

/* Links the largest branches, and gives the number of rows left out. */
static size_t prune(struct tree *tree)
{
    uint32_t *order = mem_zeroed(tree->count, sizeof *order);
    size_t count = 0, rows = 0;
    for (uint32_t i = ROOT + 1; i < tree->count; i++) {
        if (value_of(tree, i) || tree->report->output.format != FORMAT_TEXT) {
            order[count++] = i;
            rows += !continues_parent(tree, i);
        }
    }
    qsort_r(order, count, sizeof *order, compare_branches, tree);
    size_t shown = report_limit(tree->report, rows, USUAL_BRANCHES), room = shown;
    for (size_t i = 0; i < count; i++) {
        bool continues = continues_parent(tree, order[i]);
        if (continues ? tree->branches[tree->branches[order[i]].parent].depth : room) {
            attach(tree, order[i]);
            room -= !continues;
        }
    }
    free(order);
    return rows - shown;
}

static uint32_t next_in_order(const struct tree *tree, uint32_t index)
{
    if (tree->branches[index].first_child)
        return tree->branches[index].first_child;
    while (index != ROOT && !tree->branches[index].next_sibling)
        index = tree->branches[index].parent;
    return tree->branches[index].next_sibling;
}

/* Keeps the first name and as many of the last as fit. */
static void print_chain(const struct tree *tree, const struct string_list *names, size_t width)
{
    FILE *file = tree->report->output.file;
    const char *arrow = tree->report->bottom_up ? " < " : " > ";
    size_t tail = names->count, used = strlen(names->items[0]) + strlen(" > ...");
    for (; tail > 1; tail--) {
        used += strlen(arrow) + strlen(names->items[tail - 1]);
        if (used > width && tail < names->count && tree->report->frame_limit)
            break;
    }
    for (size_t i = 0; i < names->count; i = i ? i + 1 : tail) {
        fprintf(file, "%s%s", i ? arrow : "", i > 1 && i == tail ? "..." : "");
        fputs(i > 1 && i == tail ? arrow : "", file);
        text_print(file, names->items[i]);
    }
    fputc('\n', file);
}

/* Gives the last branch of the row. */
static uint32_t print_row(const struct tree *tree, uint32_t index)
{
    struct string_list names = {0};
    const char *previous = NULL;
    uint64_t self = 0;
    for (;; index = tree->branches[index].first_child) {
        const struct branch *branch = &tree->branches[index];
        const struct source_frame *frame = &tree->outline.lines[branch->line].frame;
        self += metric_value(&branch->exclusive, tree->metric);
        if (!names.items || frame->label != previous) {
            char *name = function_name_bare(previous = frame->label);
            string_list_add(&names, name);
            free(name);
        }
        if (!branch->first_child || !continues_parent(tree, branch->first_child))
            break;
    }
    uint64_t value = value_of(tree, index);
    size_t depth = tree->branches[index].depth - 1, indent = 2 * MIN(depth, DEEPEST_INDENT);
    FILE *file = tree->report->output.file;
    fprintf(file, "  %10s %6s %10s  %*s", metric_text(tree->metric, value).text,
            text_share(value, value_of(tree, ROOT)).text,
            self ? metric_text(tree->metric, self).text : "", (int)indent, "");
    if (depth > DEEPEST_INDENT)
        fprintf(file, "[%zu] ", depth);
    print_chain(tree, &names, TREE_WIDTH - indent);
    string_list_clear(&names);
    return index;
}

static void print_tree(const struct tree *tree)
{
    struct report *report = tree->report;
    output_section(&report->output, report->bottom_up
                                        ? "Call tree, from the places to their callers"
                                        : "Call tree, from the top down");
    fprintf(report->output.file, "  %10s %6s %10s  %s\n", metric_title(report, tree->metric),
            "Share", "Self", "Calls");
    for (uint32_t index = ROOT; (index = next_in_order(tree, index));)
        index = print_row(tree, index);
}

static void write_table(const struct tree *tree)
{
    static const struct column columns[] = {
        {"depth", NULL, COLUMN_NUMBER}, FIGURE_COLUMNS, SELF_COLUMNS, PLACE_COLUMNS};
    struct table *table =
        table_begin(&tree->report->output, "calltree", NULL, columns, COUNT_OF(columns));
    for (uint32_t index = ROOT; (index = next_in_order(tree, index));) {
        const struct branch *branch = &tree->branches[index];
        table_number(table, branch->depth - 1);
        table_figures(table, &branch->inclusive);
        table_figures(table, &branch->exclusive);
        table_place(table, tree->report, &tree->outline.lines[branch->line].frame, false);
    }
    table_end(table);
}

static bool show_calltree(struct report *report, void *state, struct exp_error *error)
{
    (void)state;
    (void)error;
    struct tree tree = {.report = report,
                        .outline = {.report = report},
                        .metric = report_sort(report, METRIC_PEAK_BYTES)};
    grow(&tree);
    size_t omitted = prune(&tree);
    totals_begin(report);
    (report->output.format == FORMAT_TEXT ? print_tree : write_table)(&tree);
    report_omitted(report, omitted, "branch", "branches");
    free(tree.branches);
    outline_deinit(&tree.outline);
    return true;
}

ANALYZER_VIEW(calltree, .name = "calltree", .summary = "call paths as a tree; also --bottom-up",
              .show = show_calltree);
