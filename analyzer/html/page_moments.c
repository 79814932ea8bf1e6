#include "analyzer/html/page_moments.h"

#include <stdlib.h>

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

/* Pairs of a row and its callers, where another stack than in `largest` now holds most of it.
 * That has 1 + a site for each row. */
static void write_culprits(const struct page_moments *moments, struct json *json,
                           const struct change_sums *levels, uint32_t *largest)
{
    struct byte_change *now = mem_zeroed(moments->row_count, sizeof *now);
    for (size_t i = 0; i < levels->changes.count; i++) {
        struct byte_change site = levels->changes.items[i];
        uint32_t row = moments->row_of_site[site.index];
        if (site.bytes > now[row].bytes)
            now[row] = site;
    }
    json_begin_array(json, "callers");
    for (size_t row = 0; row < moments->row_count; row++) {
        if (now[row].bytes && now[row].index + 1 != largest[row]) {
            largest[row] = now[row].index + 1;
            json_unsigned(json, NULL, row);
            json_unsigned(json, NULL, callers_list_number(moments->callers, now[row].index));
        }
    }
    json_end_array(json);
    free(now);
}

/* One slice in `stride`, and the last. Without `json` it only counts their changes. */
static size_t write_moments(const struct page_moments *moments, struct json *json, size_t stride)
{
    const struct slices *slices = moments->slices;
    struct change_sums nodes = {0}, places = {0}, levels = {0};
    uint32_t *largest = mem_zeroed(moments->row_count, sizeof *largest);
    size_t count = 0;
    for (size_t i = 0; i < slices->count; i++) {
        const struct slice *slice = &slices->items[i];
        for (size_t j = 0; j < slice->changes.count; j++) {
            struct byte_change change = slice->changes.items[j];
            change_sums_add(&nodes, moments->node_of_site[change.index], change.bytes);
            if (moments->row_of_site[change.index] != NO_PLACE) {
                change_sums_add(&places, moments->row_of_site[change.index], change.bytes);
                change_sums_add(&levels, change.index, change.bytes);
            }
        }
        bool is_last = i + 1 == slices->count;
        if (!is_last && ((i + 1) % stride != 0 || slice->time < slices->first_known))
            continue;
        if (json) {
            json_begin_object(json, NULL);
            json_real(json, "time", (double)slice->time / 1e9);
            json_unsigned(json, "level", slice->level);
            write_culprits(moments, json, &levels, largest);
        }
        count += write_changes(json, "nodes", &nodes);
        count += write_changes(json, "places", &places);
        if (json)
            json_end_object(json);
    }
    change_sums_deinit(&nodes);
    change_sums_deinit(&places);
    change_sums_deinit(&levels);
    free(largest);
    return count;
}

void page_moments_write(const struct page_moments *moments, struct json *json, size_t most_changes)
{
    size_t stride = 1;
    while (stride < SLICE_LIMIT && write_moments(moments, NULL, stride) > most_changes)
        stride *= 2;
    json_unsigned(json, "moment_stride", stride);
    json_begin_array(json, "moments");
    write_moments(moments, json, stride);
    json_end_array(json);
}
