/* Call paths as a tree: from main down to the places, or from the places up. */
#include "analyzer/output/frames.h"
#include "analyzer/query/path_tree.h"
#include "analyzer/symbols/function_name.h"
#include "analyzer/views/view.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { USUAL_BRANCHES = 25, TREE_WIDTH = 72, DEEPEST_INDENT = 20 };

struct node {
    struct figures inclusive, exclusive;
    uint32_t depth; /* in rows; 0 if it is not shown */
};

struct tree {
    const struct report *report;
    enum metric metric;
    struct path_tree paths;
    struct node *nodes;
    struct branch *branches; /* linked if they are shown */
};

static const struct source_frame *frame_of(const struct tree *tree, uint32_t node)
{
    return &tree->report->found->outline.lines[tree->paths.nodes[node].line].frame;
}

/* Whether most of the metric lies under some function with a name. */
static bool has_names(const struct tree *tree, const struct row *sites, size_t count)
{
    struct findings *found = tree->report->found;
    uint64_t named = 0;
    for (size_t i = 0; i < count; i++) {
        struct path path = site_path(found, sites[i].index);
        size_t depth = path.place;
        while (depth < path.end && !found->outline.lines[path.lines[depth]].frame.function)
            depth++;
        named += depth < path.end ? sites[i].figures.of[tree->metric] : 0;
    }
    return named > found->totals.of[tree->metric] / 2;
}

static void grow(struct tree *tree)
{
    const struct report *report = tree->report;
    size_t site_count;
    struct row *sites = site_rows(report->found, &site_count);
    bool abridges = report_abridges(report), bottom_up = report->asked->bottom_up;
    tree->paths = (struct path_tree){
        .grain = BY_FUNCTION,
        .from_places = bottom_up,
        .skips_interpreter = abridges,
        .nameless =
            abridges && has_names(tree, sites, site_count) ? NAMELESS_SKIPPED : NAMELESS_KEPT,
    };
    for (size_t i = 0; i < site_count; i++)
        sites[i].index = path_tree_add(&tree->paths, report->found, sites[i].index);
    size_t count = path_tree_size(&tree->paths);
    tree->nodes = mem_zeroed(count, sizeof *tree->nodes);
    tree->branches = mem_zeroed(count, sizeof *tree->branches);
    for (const struct row *site = sites; site < sites + site_count; site++) {
        figures_add(&tree->nodes[site->index].inclusive, &site->figures);
        if (!bottom_up)
            figures_add(&tree->nodes[site->index].exclusive, &site->figures);
        tree->branches[site->index].value += site->figures.of[tree->metric];
    }
    while (--count > PATH_ROOT) {
        uint32_t parent = tree->paths.nodes[count].parent;
        figures_add(&tree->nodes[parent].inclusive, &tree->nodes[count].inclusive);
        if (bottom_up && parent == PATH_ROOT)
            tree->nodes[count].exclusive = tree->nodes[count].inclusive;
    }
    free(sites);
}

/* In text, a branch that carries all of its parent shares its row. */
static bool continues_parent(const struct tree *tree, uint32_t index)
{
    uint32_t parent = tree->paths.nodes[index].parent;
    return tree->report->output->format == FORMAT_TEXT && parent != PATH_ROOT &&
           tree->branches[index].value == tree->branches[parent].value;
}

/* Links the largest branches, and gives the number of rows left out. */
static size_t prune(struct tree *tree)
{
    uint32_t *order = branches_weigh(&tree->paths, tree->branches);
    size_t count = tree->paths.count - 1, rows = 0, linked = 0;
    while (count && tree->report->output->format == FORMAT_TEXT &&
           !tree->branches[order[count - 1]].value)
        count--;
    for (size_t i = 0; i < count; i++)
        rows += !continues_parent(tree, order[i]);
    size_t shown = report_limit(tree->report, rows, USUAL_BRANCHES), room = shown;
    for (size_t i = 0; i < count; i++) {
        bool continues = continues_parent(tree, order[i]);
        uint32_t parent_depth = tree->nodes[tree->paths.nodes[order[i]].parent].depth;
        if (continues ? parent_depth : room) {
            tree->nodes[order[i]].depth = parent_depth + !continues;
            order[linked++] = order[i];
            room -= !continues;
        }
    }
    branches_link(&tree->paths, tree->branches, order, linked);
    free(order);
    return rows - shown;
}

static uint32_t next_in_order(const struct tree *tree, uint32_t index)
{
    if (tree->branches[index].first_child)
        return tree->branches[index].first_child;
    while (index != PATH_ROOT && !tree->branches[index].next_sibling)
        index = tree->paths.nodes[index].parent;
    return tree->branches[index].next_sibling;
}

/* Keeps the first name and as many of the last as fit. */
static void print_chain(const struct tree *tree, const struct string_list *names, size_t width)
{
    FILE *file = tree->report->output->file;
    const char *arrow = tree->report->asked->bottom_up ? " < " : " > ";
    size_t tail = names->count, used = strlen(names->items[0]) + strlen(" > ...");
    for (; tail > 1; tail--) {
        used += strlen(arrow) + strlen(names->items[tail - 1]);
        if (used > width && tail < names->count && tree->report->asked->frame_limit)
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
        const struct source_frame *frame = frame_of(tree, index);
        self += tree->nodes[index].exclusive.of[tree->metric];
        if (!names.items || frame->label != previous) {
            char *name = function_name_bare(previous = frame->label);
            string_list_add(&names, name);
            free(name);
        }
        if (!branch->first_child || !continues_parent(tree, branch->first_child))
            break;
    }
    uint64_t value = tree->branches[index].value;
    size_t depth = tree->nodes[index].depth - 1, indent = 2 * MIN(depth, DEEPEST_INDENT);
    FILE *file = tree->report->output->file;
    fprintf(file, "  %10s %6s %10s  %*s", metric_text(tree->metric, value).text,
            text_share(value, tree->branches[PATH_ROOT].value).text,
            self ? metric_text(tree->metric, self).text : "", (int)indent, "");
    if (depth > DEEPEST_INDENT)
        fprintf(file, "[%zu] ", depth);
    print_chain(tree, &names, TREE_WIDTH - indent);
    string_list_clear(&names);
    return index;
}

static void print_tree(const struct tree *tree)
{
    const struct report *report = tree->report;
    output_section(report->output, report->asked->bottom_up
                                       ? "Call tree, from the places to their callers"
                                       : "Call tree, from the top down");
    fprintf(report->output->file, "  %10s %6s %10s  %s\n",
            metric_title(report->found, tree->metric), "Share", "Self", "Calls");
    for (uint32_t index = PATH_ROOT; (index = next_in_order(tree, index));)
        index = print_row(tree, index);
}

static void write_table(const struct tree *tree)
{
    static const struct column columns[] = {
        {"depth", NULL, COLUMN_NUMBER}, FIGURE_COLUMNS, SELF_COLUMNS, PLACE_COLUMNS};
    struct table *table = report_table(tree->report, "calltree", NULL, columns, COUNT_OF(columns));
    for (uint32_t index = PATH_ROOT; (index = next_in_order(tree, index));) {
        const struct node *node = &tree->nodes[index];
        table_number(table, node->depth - 1);
        table_figures(table, &node->inclusive);
        table_figures(table, &node->exclusive);
        table_place(table, frame_of(tree, index), false);
    }
    table_end(table);
}

static bool show_calltree(const struct report *report, void *state, struct exp_error *error)
{
    (void)state;
    (void)error;
    struct tree tree = {.report = report,
                        .metric = report_sort(report, findings_usual_metric(report->found))};
    grow(&tree);
    size_t omitted = prune(&tree);
    totals_begin(report->found, report->output);
    (report->output->format == FORMAT_TEXT ? print_tree : write_table)(&tree);
    report_omitted(report, omitted, "branch", "branches");
    free(tree.branches);
    free(tree.nodes);
    path_tree_deinit(&tree.paths);
    return true;
}

ANALYZER_VIEW(calltree, .name = "calltree", .summary = "call paths as a tree; also --bottom-up",
              .show = show_calltree);
