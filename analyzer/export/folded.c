#include "analyzer/export/folded.h"

#include "analyzer/model/change_sums.h"
#include "analyzer/query/path_tree.h"

#include <inttypes.h>
#include <stdlib.h>

static void write_line(const struct path_tree *tree, char **names, struct byte_change sum,
                       FILE *file)
{
    uint32_t *path = NULL;
    size_t depth = 0;
    for (uint32_t node = sum.index; node != PATH_ROOT; node = tree->nodes[node].parent)
        *MEM_APPEND(path, depth) = tree->nodes[node].key;
    while (depth > 0) {
        fputs(names[path[--depth]], file);
        fputc(depth ? ';' : ' ', file);
    }
    fprintf(file, "%" PRIu64 "\n", sum.bytes);
    free(path);
}

static enum metric weight(const struct report *report)
{
    return report_sort(report, findings_usual_metric(report->found));
}

bool folded_check(const struct report *report, struct exp_error *error)
{
    const struct model *model = report->found->model;
    return !model->from_statistics || weight(report) != METRIC_PEAK_BYTES ||
           exp_fail(error, "%s has only live statistics (-H off), which keep no peak by stack",
                    model->experiments[0].path);
}

void folded_write(const struct report *report)
{
    enum metric metric = weight(report);
    struct path_tree tree = {.grain = BY_NAME};
    struct change_sums sums = {0};
    size_t count;
    struct row *sites = site_rows(report->found, &count);
    for (const struct row *site = sites; site < sites + count; site++)
        if (site->figures.of[metric])
            change_sums_add(&sums, path_tree_add(&tree, report->found, site->index),
                            site->figures.of[metric]);
    const struct string_list *labels = &report->found->outline.keys[BY_NAME].list;
    struct string_list names = {mem_zeroed(labels->count, sizeof *names.items), labels->count};
    for (size_t i = 0; i < names.count; i++)
        names.items[i] = text_escaped(labels->items[i], ";");
    for (size_t i = 0; i < sums.changes.count; i++)
        write_line(&tree, names.items, sums.changes.items[i], report->output->file);
    string_list_clear(&names);
    change_sums_deinit(&sums);
    path_tree_deinit(&tree);
    free(sites);
}
