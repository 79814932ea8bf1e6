/* The page's data, pruned until they fit. */
#include "analyzer/html/callers_list.h"
#include "analyzer/html/overview.h"
#include "analyzer/html/page.h"
#include "analyzer/html/page_moments.h"
#include "analyzer/query/caveats.h"
#include "analyzer/query/tallies.h"
#include "analyzer/symbols/function_name.h"
#include "experiments/base/buffer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MOST_BYTES = 9 * 1000 * 1000,
    MOST_NODES = 50000,
    MOST_ROWS = 4000,
    MOST_CHANGES = 400000,
    MOST_HALVINGS = 12,
    LONGEST_NAME = 400,
};

struct writer {
    struct page *page;
    struct output output;
    unsigned halvings; /* of all the limits */
    struct pruned_tree tree;
    uint32_t *row_of_site; /* or NO_PLACE */
    size_t row_count;
    struct string_set names;
    struct callers_list callers;
};

static void write_name_number(struct writer *writer, const char *key, const char *name)
{
    json_unsigned(&writer->output.json, key, string_set_add(&writer->names, name));
}

/* For each name the short form, then the long one if it differs. */
static void write_names(struct writer *writer)
{
    struct json *json = &writer->output.json;
    json_begin_array(json, "names");
    for (size_t i = 0; i < writer->names.list.count; i++) {
        const char *name = writer->names.list.items[i];
        char *abridged = function_name_short(name);
        json_begin_array(json, NULL);
        json_shortened(json, NULL, abridged, LONGEST_NAME);
        if (strcmp(abridged, name) != 0)
            json_shortened(json, NULL, name, LONGEST_NAME);
        json_end_array(json);
        free(abridged);
    }
    json_end_array(json);
}

static void write_tree(struct writer *writer)
{
    const struct pruned_tree *tree = &writer->tree;
    char **names = writer->page->found->outline.keys[BY_NAME].list.items;
    struct json *json = &writer->output.json;
    json_begin_object(json, "tree");
    json_unsigned(json, "left_out", tree->left_out);
    json_begin_array(json, "parent");
    for (size_t i = 0; i < tree->count; i++)
        json_unsigned(json, NULL, tree->nodes[i].parent);
    json_end_array(json);
    json_begin_array(json, "name");
    for (size_t i = 0; i < tree->count; i++) {
        uint32_t name = tree->nodes[i].key;
        write_name_number(writer, NULL,
                          i == PATH_ROOT        ? "[all]"
                          : name == PRUNED_NAME ? "[smaller calls]"
                                                : names[name]);
    }
    json_end_array(json);
    for (enum weight weight = 0; weight < WEIGHT_SHOWN_COUNT; weight++) {
        if ((weight == WEIGHT_LOST && !writer->page->found->totals.has_classes) ||
            (weight == WEIGHT_KEPT && !writer->page->found->totals.has_shutdown))
            continue;
        json_begin_array(json, weight_keys[weight]);
        for (size_t i = 0; i < tree->count; i++)
            json_unsigned(json, NULL, tree->own[i].of[weight]);
        json_end_array(json);
    }
    json_end_object(json);
}

static void write_functions(struct writer *writer)
{
    struct outline *outline = &writer->page->found->outline;
    struct json *json = &writer->output.json;
    size_t count, shown = 0, most = (size_t)MOST_ROWS >> writer->halvings;
    struct tally *tallies = tallies_by(writer->page->found, BY_FUNCTION, &count);
    struct weights *weights = mem_zeroed(count, sizeof *weights);
    for (size_t i = 0; i < count; i++)
        weights[i] = weights_of(&tallies[i].inclusive);
    uint32_t *order = weights_order(weights, count, writer->page->flames.of_node);
    json_begin_array(json, "functions");
    for (size_t i = 0; i < count; i++) {
        const struct tally *tally = &tallies[order[i]];
        if (!tally->last_site || tally->is_plumbing || shown++ >= most)
            continue;
        json_begin_object(json, NULL);
        write_name_number(writer, "name", outline->lines[tally->line].frame.label);
        json_figures(json, &tally->inclusive);
        json_kept(json, &tally->inclusive);
        json_unsigned(json, "live_bytes", tally->inclusive.live_bytes);
        json_end_object(json);
    }
    json_end_array(json);
    json_unsigned(json, "functions_left_out", shown - MIN(shown, most));
    free(order);
    free(weights);
    free(tallies);
}

/* For each metric, the number in `callers` of each row's largest stack. */
static void write_culprits(struct writer *writer, const struct row *rows)
{
    const struct place_table *places = &writer->page->places;
    struct json *json = &writer->output.json;
    json_begin_object(json, "place_callers");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (metric > METRIC_LIVE_BLOCKS &&
            (metric != METRIC_KEPT_BYTES || !places->found->totals.has_shutdown) &&
            (metric != METRIC_LOST_BYTES || !places->found->totals.has_classes))
            continue;
        json_begin_array(json, metric_name(metric));
        for (size_t i = 0; i < writer->row_count; i++)
            json_unsigned(json, NULL,
                          callers_list_number(&writer->callers,
                                              places->places[rows[i].index].largest[metric].site));
        json_end_array(json);
    }
    json_end_object(json);
}

static void write_places(struct writer *writer)
{
    const struct place_table *places = &writer->page->places;
    const struct flames *flames = &writer->page->flames;
    struct json *json = &writer->output.json;
    struct weights *weights = mem_zeroed(places->count + 1, sizeof *weights);
    for (uint32_t i = 0; i < flames->site_count; i++)
        if (place_of_site(places, i) != NO_PLACE)
            weights_add(&weights[place_of_site(places, i)], &flames->of_site[i]);
    uint32_t *order = weights_order(weights, places->count, flames->of_node);
    size_t count = writer->row_count = MIN(places->count, (size_t)MOST_ROWS >> writer->halvings);
    struct row *rows = mem_zeroed(count, sizeof *rows);
    struct id_map row_numbers = {0};
    json_begin_array(json, "place_names");
    for (size_t i = 0; i < count; i++) {
        id_map_put(&row_numbers, rows[i].index = order[i], i + 1);
        write_name_number(writer, NULL, places->places[order[i]].frame.label);
    }
    json_end_array(json);
    place_rows_write(places, &writer->output, rows, count, findings_usual_metric(places->found),
                     false);
    write_culprits(writer, rows);
    json_unsigned(json, "places_left_out", places->count - count);
    writer->row_of_site = mem_zeroed(flames->site_count, sizeof *writer->row_of_site);
    for (uint32_t i = 0; i < flames->site_count; i++)
        writer->row_of_site[i] = (uint32_t)id_map_get(&row_numbers, place_of_site(places, i)) - 1;
    id_map_clear(&row_numbers);
    free(rows);
    free(order);
    free(weights);
}

static void write_document(struct page *page, unsigned halvings, FILE *file)
{
    struct writer writer = {
        .page = page,
        .output = {.format = FORMAT_JSON, .file = file, .json = {.file = file}},
        .halvings = halvings,
        .callers = {.found = page->found},
        .tree = flames_prune(&page->flames, MOST_NODES >> halvings),
    };
    struct json *json = &writer.output.json;
    json_begin_object(json, NULL);
    json_bool(json, "served", page->is_served);
    write_tree(&writer);
    write_functions(&writer);
    write_places(&writer);
    write_names(&writer);
    struct page_moments moments = {page->found->slices, writer.row_count, writer.tree.of_site,
                                   writer.row_of_site, &writer.callers};
    page_moments_write(&moments, json, MOST_CHANGES >> halvings);
    callers_list_write(&writer.callers, json);
    overview_write(page->found, json, MOST_ROWS >> halvings);
    json_end_object(json);

    pruned_tree_deinit(&writer.tree);
    string_set_clear(&writer.names);
    callers_list_deinit(&writer.callers);
    free(writer.row_of_site);
}

/* Without a `<`, no name can end the element that holds the data. Returns the size. */
static size_t write_without_markup(const char *text, FILE *file)
{
    static const char escape[] = "\\u003c";
    size_t size = 0;
    while (*text) {
        size_t length = strcspn(text, "<");
        bool escapes = text[length] == '<';
        if (file) {
            fwrite(text, 1, length, file);
            fputs(escapes ? escape : "", file);
        }
        size += length + escapes * strlen(escape);
        text += length + escapes;
    }
    return size;
}

void page_write_data(struct page *page, FILE *file)
{
    flames_weigh(&page->flames);
    place_table_update(&page->places);
    warn_of_symbols(page->found->model);
    bool fits = false;
    for (unsigned halvings = 0; !fits; halvings++) {
        struct buffer buffer;
        write_document(page, halvings, buffer_open(&buffer));
        buffer_close(&buffer);
        fits = write_without_markup(buffer.data, NULL) <= MOST_BYTES || halvings == MOST_HALVINGS;
        if (fits)
            write_without_markup(buffer.data, file);
        free(buffer.data);
    }
}
