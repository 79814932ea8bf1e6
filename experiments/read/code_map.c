#include "experiments/read/code_map.h"

#include "experiments/base/order.h"
#include "experiments/format/layout.h"
#include "experiments/read/generated_code.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_OVERLAP = 4096 };

/* Regions that start at one address, as a plugin that is loaded again and again, form a series. */
struct indexed_region {
    struct exp_region *region;
    uint64_t order; /* in the file */
    uint64_t reach; /* the highest end among this and all lower regions */
    size_t series_start;
    uint64_t last_unmap; /* of the series up to here */
};

struct exp_code_index {
    bool may_grow;
    uint64_t refresh_time; /* the experiment's, when the file was last read */
    uint64_t file_offset;
    struct id_map last_mapped; /* address -> 1 + index of its latest region */
    struct indexed_region *sorted;
    size_t sorted_count;
    struct exp_region **segments; /* the regions that are no named frames */
    size_t segment_count;
    uint64_t *unmap_times;
    size_t unmap_count;
};

static void note_unmap(struct exp_code_map *map, const struct exp_element *event)
{
    struct exp_code_index *index = map->index;
    uint64_t found = id_map_remove(&index->last_mapped, exp_attribute_number(event, "vaddr", 0));
    if (!found)
        return;
    uint64_t time = map->process->run_time + exp_attribute_time(event, "tstamp");
    map->regions[found - 1]->unmap_time = time;
    *MEM_APPEND(index->unmap_times, index->unmap_count) = time;
}

/* It is of the segment that has had this address last. */
static void note_no_table(struct exp_code_index *index, uint64_t address)
{
    for (size_t i = index->segment_count; i-- > 0 && index->segment_count - i <= MAX_OVERLAP;) {
        struct exp_region *segment = index->segments[i];
        if (address - segment->address < segment->size) {
            id_map_put(&segment->without_table, address, true);
            return;
        }
    }
}

static bool describes_code(const struct exp_element *event)
{
    enum { EXECUTABLE = 1 }; /* in gprofng's `modes`, where 5 is read and execute */
    return exp_attribute_is(event, "kind", "map") && exp_attribute(event, "name") &&
           (exp_attribute_is(event, "object", "function") ||
            (exp_attribute_is(event, "object", "segment") &&
             (exp_attribute_number(event, "modes", EXECUTABLE) & EXECUTABLE)));
}

static bool lies_in(const char *folder, const char *path)
{
    size_t length = (size_t)(basename(path) - path);
    return folder && strlen(folder) == length && strncmp(folder, path, length) == 0;
}

static void take_element(void *context, struct exp_element *element)
{
    struct exp_code_map *map = context;
    if (!describes_code(element)) {
        if (exp_attribute_is(element, "kind", "unmap"))
            note_unmap(map, element);
        else if (exp_attribute_is(element, "kind", "no_table"))
            note_no_table(map->index, exp_attribute_number(element, "vaddr", 0));
        map->names_code |= exp_names_code(element);
        free(element);
        return;
    }
    struct exp_region *region = mem_zeroed(1, sizeof *region);
    *region = (struct exp_region){
        .address = exp_attribute_number(element, "vaddr", 0),
        .size = exp_attribute_number(element, "size", 0),
        .file_offset = exp_attribute_number(element, "foffset", 0),
        .unmap_time = EXP_TIME_NEVER,
        .name = exp_attribute(element, "name"),
        .is_named_frame = exp_attribute_is(element, "object", "function"),
        .element = element,
    };
    region->is_profiler =
        !region->is_named_frame && lies_in(map->process->experiment->library_folder, region->name);
    region->size = MIN(region->size, UINT64_MAX - region->address);
    *MEM_APPEND(map->regions, map->region_count) = region;
    if (!region->is_named_frame)
        *MEM_APPEND(map->index->segments, map->index->segment_count) = region;
    id_map_put(&map->index->last_mapped, region->address, map->region_count);
}

static int compare_regions(const void *left, const void *right)
{
    const struct indexed_region *a = left, *b = right;
    int by_address = compare_uint64(&a->region->address, &b->region->address);
    return by_address ? by_address : compare_uint64(&a->order, &b->order);
}

static void build_index(struct exp_code_map *map)
{
    struct exp_code_index *index = map->index;
    if (index->unmap_count)
        qsort(index->unmap_times, index->unmap_count, sizeof *index->unmap_times, compare_uint64);
    size_t count = index->sorted_count = map->region_count;
    struct indexed_region *sorted = index->sorted =
        mem_resize(index->sorted, count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = (struct indexed_region){.region = map->regions[i], .order = i};
    qsort(sorted, count, sizeof *sorted, compare_regions);
    uint64_t reach = 0;
    for (size_t i = 0; i < count; i++) {
        const struct exp_region *region = sorted[i].region;
        bool in_series = i > 0 && sorted[i - 1].region->address == region->address;
        sorted[i].reach = reach = MAX(reach, region->address + region->size);
        sorted[i].series_start = in_series ? sorted[i - 1].series_start : i;
        sorted[i].last_unmap = MAX(in_series ? sorted[i - 1].last_unmap : 0, region->unmap_time);
    }
}

static void read_on(struct exp_code_map *map)
{
    struct exp_code_index *index = map->index;
    struct exp_process *process = map->process;
    char *path = mem_format("%s/" EXP_MAP_FILE, process->directory);
    struct exp_error error;
    size_t known_unmaps = index->unmap_count;
    if (!exp_xml_read(path, &index->file_offset, take_element, map, &error) ||
        (!process->running &&
         !exp_xml_check_length(path, index->file_offset, process->control.map_size, &error)))
        exp_note_damage(process->experiment, "%s", error.message);
    free(path);
    if (index->sorted_count != map->region_count || index->unmap_count != known_unmaps)
        build_index(map);
}

struct exp_code_map *exp_code_map_load(struct exp_process *process)
{
    struct exp_code_map *map = mem_zeroed(1, sizeof *map);
    map->process = process;
    map->index = mem_zeroed(1, sizeof *map->index);
    read_on(map);
    map->index->may_grow = process->running;
    return map;
}

void exp_code_map_destroy(struct exp_code_map *map)
{
    if (!map)
        return;
    for (size_t i = 0; i < map->region_count; i++) {
        id_map_clear(&map->regions[i]->without_table);
        free(map->regions[i]->element);
        free(map->regions[i]);
    }
    id_map_clear(&map->index->last_mapped);
    free(map->index->segments);
    free(map->index->sorted);
    free(map->index->unmap_times);
    free(map->index);
    free(map->regions);
    free(map);
}

/* The first index from `low` up to `high` at which the condition on `middle` no longer holds. */
#define BISECT(low, high, middle, condition)                       \
    ({                                                             \
        size_t from = (low), to = (high);                          \
        while (from < to) {                                        \
            size_t middle = from + (to - from) / 2;                \
            (condition) ? (from = (middle) + 1) : (to = (middle)); \
        }                                                          \
        from;                                                      \
    })

/* Of a series, only the first that was not unmapped yet can be the one in memory. The next few are
 * tried too, for a map that lacks an unmapping. */
static const struct indexed_region *search_series(const struct indexed_region *sorted, size_t end,
                                                  uint64_t address, uint64_t time)
{
    enum { TRIED = 16 };
    size_t start = BISECT(sorted[end - 1].series_start, end, at, sorted[at].last_unmap < time);
    for (size_t i = start; i < end && i < start + TRIED; i++) {
        const struct exp_region *region = sorted[i].region;
        if (address - region->address < region->size && region->unmap_time >= time)
            return &sorted[i];
    }
    return NULL;
}

static const struct exp_region *search(const struct exp_code_map *map, uint64_t address,
                                       uint64_t time)
{
    const struct indexed_region *sorted = map->index->sorted, *first = NULL;
    size_t end = BISECT(0, map->index->sorted_count, at, sorted[at].region->address <= address);
    for (size_t tried = 0; end > 0 && sorted[end - 1].reach > address; tried++) {
        if (tried == MAX_OVERLAP) {
            exp_note_damage(map->process->experiment,
                            "%s/" EXP_MAP_FILE ": more than %d regions overlap; names may be wrong",
                            map->process->directory, MAX_OVERLAP);
            break;
        }
        const struct indexed_region *candidate = search_series(sorted, end, address, time);
        if (candidate && (!first || candidate->order < first->order))
            first = candidate;
        end = sorted[end - 1].series_start;
    }
    return first ? first->region : NULL;
}

const struct exp_region *exp_code_map_find(struct exp_code_map *map, uint64_t address,
                                           uint64_t time)
{
    struct exp_code_index *index = map->index;
    const struct exp_region *region = search(map, address, time);
    /* What was found may have been unmapped since the file was read. */
    uint64_t refresh_time = map->process->experiment->refresh_time;
    if (!index->may_grow || (region && index->refresh_time == refresh_time))
        return region;
    index->may_grow = map->process->running;
    index->refresh_time = refresh_time;
    read_on(map);
    return search(map, address, time);
}

uint64_t exp_code_map_next_unmap(const struct exp_code_map *map, uint64_t time)
{
    const struct exp_code_index *index = map->index;
    size_t next = BISECT(0, index->unmap_count, at, index->unmap_times[at] < time);
    return next < index->unmap_count ? index->unmap_times[next] : EXP_TIME_NEVER;
}
