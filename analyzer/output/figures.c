#include "analyzer/output/figures.h"

struct short_text metric_text(enum metric metric, uint64_t value)
{
    return metric_is_count(metric) ? text_count(value) : text_bytes(value);
}

struct short_text metric_change_text(enum metric metric, int64_t change)
{
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%s%.30s",
             change < 0 ? "-"
             : change   ? "+"
                        : "",
             metric_text(metric, change < 0 ? 0 - (uint64_t)change : (uint64_t)change).text);
    return result;
}

static const char *const class_titles[METRIC_COUNT] = {
    [METRIC_LOST_BYTES] = "Lost",
    [METRIC_LOST_BLOCKS] = "Lost blocks",
    [METRIC_INDIRECTLY_LOST_BYTES] = "Indirectly lost",
    [METRIC_POSSIBLY_LOST_BYTES] = "Possibly lost",
    [METRIC_REACHABLE_BYTES] = "Reachable",
    [METRIC_UNSCANNED_BYTES] = "Not scanned",
};

const char *metric_title(const struct findings *found, enum metric metric)
{
    static const struct column columns[] = {FIGURE_COLUMNS};
    const struct model *model = found->model;
    if (metric_is_class(metric))
        return class_titles[metric];
    if (metric != METRIC_LEAKED_BYTES && metric != METRIC_LASTING_BYTES)
        return columns[metric].title;
    if (findings_saw_end(found))
        return columns[METRIC_LEAKED_BYTES].title;
    if (metric == METRIC_LEAKED_BYTES && findings_have_ended_leaks(found))
        return "Not freed";
    if (model_is_cut(model) || (model->selection->at && !model->running))
        return "Live then";
    if (findings_end_at_detach(found))
        return "Still live";
    return model->stopped ? "Live at stop" : "Live now";
}

const char *kind_unit(enum exp_kind kind)
{
    return kind == EXP_KIND_MMAP ? "mapping" : kind == EXP_KIND_JAVA ? "object" : "block";
}

struct table *figures_table_begin(struct output *output, const struct findings *found,
                                  enum metric order, const char *key, const char *title,
                                  const struct column *columns, size_t column_count)
{
    struct column classes[METRIC_COUNT - FIRST_CLASS_METRIC];
    for (enum metric metric = FIRST_CLASS_METRIC; metric < METRIC_COUNT; metric++)
        classes[metric - FIRST_CLASS_METRIC] =
            (struct column){metric_name(metric), metric == order ? class_titles[metric] : NULL,
                            metric_is_count(metric) ? COLUMN_COUNT : COLUMN_BYTES};
    return table_begin_with(output, key, title, columns, column_count, classes,
                            found->totals.has_classes ? COUNT_OF(classes) : 0);
}

void table_classes(struct table *table, const struct figures *figures)
{
    table_extras(table, &figures->of[FIRST_CLASS_METRIC]);
}

void table_figures(struct table *table, const struct figures *figures)
{
    table_classes(table, figures);
    for (enum metric metric = 0; metric < USUAL_METRICS; metric++)
        table_number(table, figures->of[metric]);
}

void json_figures(struct json *json, const struct figures *figures)
{
    json_unsigned(json, "allocs", figures->allocs);
    json_unsigned(json, "bytes", figures->bytes);
    json_unsigned(json, "frees", figures->frees);
    json_unsigned(json, "leaked_blocks", figures->leaked_blocks);
    json_unsigned(json, "leaked_bytes", figures->leaked_bytes);
    json_unsigned(json, "peak_bytes", figures->peak_bytes);
    for (enum metric metric = FIRST_CLASS_METRIC; figures->has_classes && metric < METRIC_COUNT;
         metric++)
        json_unsigned(json, metric_name(metric), figures->of[metric]);
}

void json_lasting(struct json *json, const struct figures *figures)
{
    if (figures->lasting_blocks == figures->leaked_blocks)
        return;
    json_unsigned(json, "lasting_bytes", figures->lasting_bytes);
    json_unsigned(json, "lasting_blocks", figures->lasting_blocks);
}

void json_figures_member(struct json *json, const char *key, const struct figures *figures)
{
    json_begin_object(json, key);
    json_figures(json, figures);
    json_end_object(json);
}
