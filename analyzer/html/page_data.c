/* The page's data, pruned until they fit. */
#include "analyzer/html/overview.h"
#include "analyzer/html/page.h"
#include "analyzer/replay/warnings.h"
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
    uint32_t *row_of_place; /* or UINT32_MAX */
    struct string_set names;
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
    char **names = writer->page->flames.calls.names.list.items;
    struct json *json = &writer->output.json;
    json_begin_object(json, "tree");
    json_unsigned(json, "left_out", tree->left_out);
    json_begin_array(json, "parent");
    for (size_t i = 0; i < tree->count; i++)
        json_unsigned(json, NULL, tree->nodes[i].parent);
    json_end_array(json);
    json_begin_array(json, "name");
    for (size_t i = 0; i < tree->count; i++) {
        uint32_t name = tree->nodes[i].name;
        write_name_number(writer, NULL, name == PRUNED_NAME ? "[smaller calls]" : names[name]);
    }
    json_end_array(json);
    for (enum weight weight = 0; weight < WEIGHT_SHOWN_COUNT; weight++) {
        json_begin_array(json, weight_keys[weight]);
        for (size_t i = 0; i < tree->count; i++)
            json_unsigned(json, NULL, tree->own[i].of[weight]);
        json_end_array(json);
    }
    json_end_object(json);
}

static void write_functions(struct writer *writer)
{
    struct outline *outline = &writer->page->profile->outline;
    struct json *json = &writer->output.json;
    size_t count, shown = 0, most = (size_t)MOST_ROWS >> writer->halvings;
    struct tally *tallies = outline_tally(outline, BY_FUNCTION, &count);
    struct weights *weights = mem_zeroed(count, sizeof *weights);
    for (size_t i = 0; i < count; i++)
        weights[i] = weights_of(&tallies[i].inclusive);
    uint32_t *order = weights_order(weights, count, writer->page->flames.of_node);
    json_begin_array(json, "functions");
    for (size_t i = 0; i < count; i++) {
        const struct tally *tally = &tallies[order[i]];
        if (tally->is_plumbing || shown++ >= most)
            continue;
        json_begin_object(json, NULL);
        write_name_number(writer, "name", outline->lines[tally->line].frame.label);
        json_figures(json, &tally->inclusive);
        json_end_object(json);
    }
    json_end_array(json);
    json_unsigned(json, "functions_left_out", shown - MIN(shown, most));
    free(order);
    free(weights);
    free(tallies);
}

static void write_places(struct writer *writer)
{
    const struct place_list *list = &writer->page->places;
    const struct flames *flames = &writer->page->flames;
    struct json *json = &writer->output.json;
    struct weights *weights = mem_zeroed(list->count + 1, sizeof *weights);
    for (size_t i = 0; i < list->site_count; i++)
        if (list->of_site[i] != NO_PLACE)
            weights_add(&weights[list->of_site[i]], &flames->of_site[i]);
    uint32_t *order = weights_order(weights, list->count, flames->of_node);
    size_t count = MIN(list->count, (size_t)MOST_ROWS >> writer->halvings);
    place_list_write(list, &writer->output, order, count);
    json_unsigned(json, "places_left_out", list->count - count);

    json_begin_array(json, "place_names");
    for (size_t i = 0; i < count; i++)
        write_name_number(writer, NULL, list->places[order[i]].frame.label);
    json_end_array(json);
    writer->row_of_place = mem_zeroed(list->count + 1, sizeof *writer->row_of_place);
    for (uint32_t i = 0; i < list->count; i++)
        writer->row_of_place[order[i]] = i < count ? i : UINT32_MAX;
    free(order);
    free(weights);
}

/* As pairs of an index and a difference. Empties the sums, and returns their number. */
static size_t write_changes(struct json *json, const char *key, struct change_sums *sums)
{
    struct byte_changes changes = change_sums_copy(sums);
    change_sums_reset(sums);
    if (json) {
        json_begin_array(json, key);
        for (size_t i = 0; i < changes.count; i++) {
            json_unsigned(json, NULL, changes.items[i].index);
            json_signed(json, NULL, (int64_t)changes.items[i].bytes);
        }
        json_end_array(json);
    }
    free(changes.items);
    return changes.count;
}

/* One snapshot in `stride`, and the last. Without `json` it only counts their changes. */
static size_t write_moments(const struct writer *writer, struct json *json, size_t stride)
{
    const struct profile *profile = writer->page->profile;
    struct change_sums nodes = {0}, places = {0};
    size_t count = 0;
    for (size_t i = 0; i < profile->snapshots.count; i++) {
        const struct snapshot *snapshot = &profile->snapshots.items[i];
        for (size_t j = 0; j < snapshot->changes.count; j++) {
            const struct byte_change *change = &snapshot->changes.items[j];
            uint32_t place = writer->page->places.of_site[change->index];
            uint32_t row = place == NO_PLACE ? UINT32_MAX : writer->row_of_place[place];
            change_sums_add(&nodes, writer->tree.of_site[change->index], change->bytes);
            if (row != UINT32_MAX)
                change_sums_add(&places, row, change->bytes);
        }
        bool is_last = i + 1 == profile->snapshots.count;
        if (!is_last && ((i + 1) % stride != 0 || snapshot->time < profile->first_reading))
            continue;
        if (json) {
            json_begin_object(json, NULL);
            json_real(json, "time", (double)snapshot->time / 1e9);
            json_unsigned(json, "level", snapshot->level);
        }
        count += write_changes(json, "nodes", &nodes);
        count += write_changes(json, "places", &places);
        if (json)
            json_end_object(json);
    }
    change_sums_deinit(&nodes);
    change_sums_deinit(&places);
    return count;
}

static void write_document(struct page *page, unsigned halvings, FILE *file)
{
    struct writer writer = {
        .page = page,
        .output = {.format = FORMAT_JSON, .file = file, .json = {.file = file}},
        .halvings = halvings,
        .tree = flames_prune(&page->flames, MOST_NODES >> halvings),
    };
    struct json *json = &writer.output.json;
    json_begin_object(json, NULL);
    json_bool(json, "served", page->profile->served);
    write_tree(&writer);
    write_functions(&writer);
    write_places(&writer);
    write_names(&writer);

    size_t stride = 1;
    while (stride < SNAPSHOT_LIMIT &&
           write_moments(&writer, NULL, stride) > (size_t)MOST_CHANGES >> halvings)
        stride *= 2;
    json_unsigned(json, "moment_stride", stride);
    json_begin_array(json, "moments");
    write_moments(&writer, json, stride);
    json_end_array(json);
    overview_write(page->profile, json, MOST_ROWS >> halvings);
    json_end_object(json);

    pruned_tree_deinit(&writer.tree);
    string_set_clear(&writer.names);
    free(writer.row_of_place);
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
    place_list_update(&page->places);
    warn_of_symbols(page->profile->report->model);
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
