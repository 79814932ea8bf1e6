#include "analyzer/export/folded.h"

#include "analyzer/output/text.h"
#include "analyzer/profile/name_tree.h"

#include <inttypes.h>
#include <stdlib.h>

static void write_line(const struct name_tree *tree, char **names, struct byte_change sum,
                       FILE *file)
{
    uint32_t *path = NULL;
    size_t depth = 0;
    for (uint32_t node = sum.index; node != NAME_ROOT; node = tree->nodes[node].parent)
        *MEM_APPEND(path, depth) = tree->nodes[node].name;
    while (depth > 0) {
        fputs(names[path[--depth]], file);
        fputc(depth ? ';' : ' ', file);
    }
    fprintf(file, "%" PRIu64 "\n", sum.bytes);
    free(path);
}

static enum metric weight(const struct profile *profile)
{
    return report_sort(profile->report,
                       profile->from_statistics ? METRIC_LEAKED_BYTES : METRIC_PEAK_BYTES);
}

bool folded_check(const struct profile *profile, struct exp_error *error)
{
    return !profile->from_statistics || weight(profile) != METRIC_PEAK_BYTES ||
           exp_fail(error, "%s has only live statistics (-H off), which keep no peak by stack",
                    profile->report->model->experiments[0].path);
}

void folded_write(struct profile *profile, FILE *file)
{
    enum metric metric = weight(profile);
    const struct model *model = profile->report->model;
    struct name_tree tree;
    name_tree_init(&tree, &profile->outline, false);
    struct change_sums sums = {0};
    for (uint32_t i = 0; i < model->site_count; i++) {
        struct figures figures = model_site_figures(model, &model->sites[i]);
        if (profile_has_site(profile, i) && metric_value(&figures, metric))
            change_sums_add(&sums, name_tree_node(&tree, i), metric_value(&figures, metric));
    }
    size_t name_count = tree.names.list.count;
    struct string_list names = {mem_zeroed(name_count, sizeof *names.items), name_count};
    for (size_t i = 0; i < name_count; i++)
        names.items[i] = text_escaped(tree.names.list.items[i], ";");
    for (size_t i = 0; i < sums.changes.count; i++)
        write_line(&tree, names.items, sums.changes.items[i], file);
    string_list_clear(&names);
    change_sums_deinit(&sums);
    name_tree_deinit(&tree);
}
