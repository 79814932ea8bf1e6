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
    if (metric == METRIC_KEPT_BYTES && found->totals.has_shutdown)
        return "At shutdown";
    if (metric != METRIC_LEAKED_BYTES && metric != METRIC_LASTING_BYTES &&
        metric != METRIC_KEPT_BYTES)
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
    struct column extras[METRIC_COUNT - METRIC_KEPT_BYTES] = {0};
    for (enum metric metric = METRIC_KEPT_BYTES; metric < METRIC_COUNT; metric++)
        if (metric_is_class(metric) ? found->totals.has_classes : found->totals.has_shutdown)
            extras[metric - METRIC_KEPT_BYTES] = (struct column){
                metric_name(metric), metric == order ? metric_title(found, metric) : NULL,
                metric_is_count(metric) ? COLUMN_COUNT : COLUMN_BYTES};
    struct table *table =
        table_begin_with(output, key, title, columns, column_count, extras, COUNT_OF(extras));
    if (!findings_know_peak(found, &(struct figures){0})) {
        table_set_type(table, "peak_bytes", COLUMN_BYTES_IF_ANY);
        table_set_type(table, "self_peak_bytes", COLUMN_BYTES_IF_ANY);
    }
    return table;
}

void table_classes(struct table *table, const struct figures *figures)
{
    table_extras(table, &figures->of[METRIC_KEPT_BYTES]);
}

void table_known_figures(struct table *table, const struct figures *figures, bool knows_peak)
{
    table_classes(table, figures);
    for (enum metric metric = 0; metric < USUAL_METRICS; metric++)
        table_number_if(table, knows_peak || metric != METRIC_PEAK_BYTES, figures->of[metric]);
}

void table_figures(struct table *table, const struct figures *figures)
{
    table_known_figures(table, figures, true);
}

void json_known_figures(struct json *json, const struct figures *figures, bool knows_peak)
{
    json_unsigned(json, "allocs", figures->allocs);
    json_unsigned(json, "bytes", figures->bytes);
    json_unsigned(json, "frees", figures->frees);
    json_unsigned(json, "leaked_blocks", figures->leaked_blocks);
    json_unsigned(json, "leaked_bytes", figures->leaked_bytes);
    if (knows_peak)
        json_unsigned(json, "peak_bytes", figures->peak_bytes);
    else
        json_string(json, "peak_bytes", NULL);
    for (enum metric metric = FIRST_CLASS_METRIC; figures->has_classes && metric < METRIC_COUNT;
         metric++)
        json_unsigned(json, metric_name(metric), figures->of[metric]);
}

void json_figures(struct json *json, const struct figures *figures)
{
    json_known_figures(json, figures, true);
}

void json_kept(struct json *json, const struct figures *figures)
{
    for (enum metric metric = METRIC_KEPT_BYTES;
         figures->has_shutdown && metric <= METRIC_KEPT_BLOCKS; metric++)
        json_unsigned(json, metric_name(metric), figures->of[metric]);
}

void json_lasting(struct json *json, const struct figures *figures)
{
    json_kept(json, figures);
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
