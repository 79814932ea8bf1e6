#include "experiments/read/code_map.h"

#include "experiments/layout.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct indexed_region {
    struct exp_region *region;
    size_t order;   /* in the file */
    uint64_t reach; /* the highest end among this and all lower regions */
};

struct exp_code_index {
    bool may_grow;
    uint64_t refresh_time; /* the experiment's, when the file was last read */
    uint64_t file_offset;
    struct id_map last_mapped; /* address -> 1 + index of its latest region */
    struct indexed_region *sorted;
    size_t sorted_count;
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

static bool describes_code(const struct exp_element *event)
{
    enum { EXECUTABLE = 1 }; /* in gprofng's `modes`, where 5 is read and execute */
    return exp_attribute_is(event, "kind", "map") && exp_attribute(event, "name") &&
           (exp_attribute_is(event, "object", "function") ||
            (exp_attribute_is(event, "object", "segment") &&
             (exp_attribute_number(event, "modes", EXECUTABLE) & EXECUTABLE)));
}

static void take_element(void *context, struct exp_element *element)
{
    struct exp_code_map *map = context;
    if (!describes_code(element)) {
        if (exp_attribute_is(element, "kind", "unmap"))
            note_unmap(map, element);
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
    region->size = MIN(region->size, UINT64_MAX - region->address);
    *MEM_APPEND(map->regions, map->region_count) = region;
    id_map_put(&map->index->last_mapped, region->address, map->region_count);
}

static int compare_regions(const void *left, const void *right)
{
    uint64_t a = ((const struct indexed_region *)left)->region->address;
    uint64_t b = ((const struct indexed_region *)right)->region->address;
    return (a > b) - (a < b);
}

static void read_on(struct exp_code_map *map)
{
    struct exp_code_index *index = map->index;
    char *path = mem_format("%s/" EXP_MAP_FILE, map->process->directory);
    struct exp_error error;
    if (!exp_xml_read(path, &index->file_offset, take_element, map, &error))
        exp_note_damage(map->process->experiment, "%s", error.message);
    free(path);
    if (index->sorted_count == map->region_count)
        return;

    index->sorted_count = map->region_count;
    index->sorted = mem_resize(index->sorted, index->sorted_count, sizeof *index->sorted);
    for (size_t i = 0; i < index->sorted_count; i++)
        index->sorted[i] = (struct indexed_region){.region = map->regions[i], .order = i};
    qsort(index->sorted, index->sorted_count, sizeof *index->sorted, compare_regions);
    uint64_t reach = 0;
    for (size_t i = 0; i < index->sorted_count; i++) {
        const struct exp_region *region = index->sorted[i].region;
        index->sorted[i].reach = reach = MAX(reach, region->address + region->size);
    }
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
        free(map->regions[i]->element);
        free(map->regions[i]);
    }
    id_map_clear(&map->index->last_mapped);
    free(map->index->sorted);
    free(map->index->unmap_times);
    free(map->index);
    free(map->regions);
    free(map);
}

static const struct exp_region *search(const struct exp_code_index *index, uint64_t address,
                                       uint64_t time)
{
    size_t low = 0, high = index->sorted_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (index->sorted[middle].region->address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const struct indexed_region *first = NULL;
    while (low > 0 && index->sorted[low - 1].reach > address) {
        const struct indexed_region *candidate = &index->sorted[--low];
        const struct exp_region *region = candidate->region;
        if (address - region->address < region->size && region->unmap_time >= time &&
            (!first || candidate->order < first->order))
            first = candidate;
    }
    return first ? first->region : NULL;
}

const struct exp_region *exp_code_map_find(struct exp_code_map *map, uint64_t address,
                                           uint64_t time)
{
    struct exp_code_index *index = map->index;
    const struct exp_region *region = search(index, address, time);
    /* What was found may have been unmapped since the file was read. */
    uint64_t refresh_time = map->process->experiment->refresh_time;
    if (!index->may_grow || (region && index->refresh_time == refresh_time))
        return region;
    index->may_grow = map->process->running;
    index->refresh_time = refresh_time;
    read_on(map);
    return search(index, address, time);
}

uint64_t exp_code_map_next_unmap(const struct exp_code_map *map, uint64_t time)
{
    uint64_t next = EXP_TIME_NEVER;
    for (size_t i = 0; i < map->index->unmap_count; i++)
        if (map->index->unmap_times[i] >= time)
            next = MIN(next, map->index->unmap_times[i]);
    return next;
}
