#include "analyzer/replay/binaries.h"

#include "experiments/format/layout.h"

#include <stdlib.h>

/* Descendants use the top directory's, also when they are opened on their own. */
char *process_archive(const struct exp_process *process)
{
    const char *path = process->experiment->path;
    return mem_format("%s/%s" EXP_ARCHIVE_DIR, path, basename(path)[0] == '_' ? "../" : "");
}

/* An object's code lies between its start and its data. */
static const struct exp_region *find_code(const struct exp_code_map *map, uint64_t start,
                                          uint64_t data, uint64_t time)
{
    for (size_t i = 0; i < map->region_count; i++) {
        const struct exp_region *region = map->regions[i];
        if (region->unmap_time >= time && start <= region->address && region->address <= data)
            return region;
    }
    return NULL;
}

struct sym_object **binaries_of_snapshot(struct call_tree *tree, struct exp_process *process,
                                         const struct exp_scan_layout *layout, uint64_t time)
{
    struct sym_object **symbols = mem_zeroed(layout->object_count, sizeof(struct sym_object *));
    struct exp_code_map *map = exp_code_map_load(process);
    char *archive = process_archive(process);
    for (size_t i = 0; i < layout->region_count; i++) {
        const struct exp_scan_region *data = &layout->regions[i];
        if (!exp_role_is_data(data->role) || symbols[data->owner])
            continue;
        const struct exp_scan_object *object = &layout->objects[data->owner];
        const struct exp_region *code = find_code(map, object->start, data->start, time);
        struct sym_identity identity = {object->path, NULL, object->file_size,
                                        (int64_t)object->mtime, archive};
        if (code)
            identity = segment_identity(code, archive);
        symbols[data->owner] = sym_open(tree->symbolizer, &identity);
    }
    free(archive);
    exp_code_map_destroy(map);
    return symbols;
}

static bool any_in_load_map(struct call_tree *tree, struct exp_process *process, binary_test *test,
                            void *context)
{
    struct exp_code_map *map = exp_code_map_load(process);
    char *archive = process_archive(process);
    bool is_found = false;
    for (size_t i = 0; !is_found && i < map->region_count; i++) {
        const struct exp_region *region = map->regions[i];
        if (region->is_named_frame || region->is_profiler || region->name[0] != '/')
            continue;
        struct sym_identity identity = segment_identity(region, archive);
        is_found = test(context, region->name, sym_open(tree->symbolizer, &identity));
    }
    free(archive);
    exp_code_map_destroy(map);
    return is_found;
}

static bool any_in_snapshot(struct call_tree *tree, struct exp_process *process,
                            const struct exp_scan *scan, binary_test *test, void *context)
{
    struct exp_scan_layout layout = {0};
    struct exp_error ignored; /* only its beginning is read */
    exp_scan_close(exp_scan_open(process, scan, &layout), &ignored);
    struct sym_object **symbols = binaries_of_snapshot(tree, process, &layout, scan->header.time);
    bool is_found = false;
    for (size_t i = 0; !is_found && i < layout.object_count; i++)
        is_found = symbols[i] && test(context, layout.objects[i].path, symbols[i]);
    free(symbols);
    exp_scan_layout_clear(&layout);
    return is_found;
}

bool binaries_any(struct call_tree *tree, struct exp_process *process, binary_test *test,
                  void *context)
{
    struct exp_scan_list scans = {0};
    struct exp_error ignored; /* the classifier reports it */
    exp_scans_list(process, &scans, &ignored);
    while (scans.count && scans.items[scans.count - 1].header.outcome != EXP_SCAN_TAKEN)
        scans.count--;
    bool is_found = any_in_load_map(tree, process, test, context) ||
                    (scans.count &&
                     any_in_snapshot(tree, process, &scans.items[scans.count - 1], test, context));
    free(scans.items);
    return is_found;
}
