#include "analyzer/symbols/symbols.h"

#include "analyzer/symbols/debug_info.h"
#include "analyzer/symbols/symtab.h"
#include "experiments/binaries/locate.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct symbolizer {
    struct sym_store store;
    struct sym_map objects_by_identity;
    struct sym_object *objects;
};

struct sym_object {
    struct sym_object *next;
    struct sym_store *store;
    struct sym_identity identity; /* no string is NULL */
    bool loaded;
    struct sym_elf *binary;
    struct sym_elf *debug_file;
    struct sym_table table;
    struct sym_debug_info *debug_info; /* opened by the first lookup of a line */
    struct sym_map locations;          /* by file offset */
};

static const struct sym_location unknown_location = {.frame_count = 1, .frames = {{0}}};

struct symbolizer *sym_create(void)
{
    return calloc(1, sizeof(struct symbolizer));
}

void sym_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    for (struct sym_object *object = symbolizer->objects; object; object = object->next) {
        sym_map_deinit(&object->locations);
        sym_debug_info_close(object->debug_info);
        sym_table_deinit(&object->table);
        sym_elf_close(object->debug_file);
        sym_elf_close(object->binary);
    }
    sym_map_deinit(&symbolizer->objects_by_identity);
    sym_store_deinit(&symbolizer->store);
    free(symbolizer);
}

struct sym_object *sym_open(struct symbolizer *symbolizer, const struct sym_identity *identity)
{
    struct sym_store *store = &symbolizer->store;
    struct sym_identity own = *identity;
    own.path = sym_intern(store, own.path);
    own.build_id = sym_intern(store, own.build_id ? own.build_id : "");
    own.archive_dir = sym_intern(store, own.archive_dir ? own.archive_dir : "");
    const char *key = sym_format(store, "%p %p %p %" PRIu64 " %" PRId64, own.path, own.build_id,
                                 own.archive_dir, own.file_size, own.mtime);
    if (!own.path || !own.build_id || !own.archive_dir || !key)
        return NULL;

    struct sym_object *object = sym_map_get(&symbolizer->objects_by_identity, (uintptr_t)key);
    if (object)
        return object;
    object = sym_allocate(store, sizeof *object);
    if (!object)
        return NULL;
    *object = (struct sym_object){.next = symbolizer->objects, .store = store, .identity = own};
    symbolizer->objects = object;
    store->out_of_memory |= !sym_map_put(&symbolizer->objects_by_identity, (uintptr_t)key, object);
    return object;
}

static void load(struct sym_object *object)
{
    object->loaded = true;
    object->binary = sym_locate_binary(object->store, &object->identity);
    if (!object->binary)
        return;
    sym_table_add(&object->table, object->store, object->binary);
    object->debug_file = sym_locate_debug_file(object->store, object->binary, object->identity.path,
                                               object->identity.archive_dir);
    if (object->debug_file)
        sym_table_add(&object->table, object->store, object->debug_file);
}

static bool find_address(struct sym_object *object, uint64_t file_offset, uint64_t *address)
{
    if (!object->loaded)
        load(object);
    return object->binary && sym_elf_address(object->binary, file_offset, address);
}

const char *sym_function(struct sym_object *object, uint64_t file_offset)
{
    uint64_t address;
    if (!object || !find_address(object, file_offset, &address))
        return NULL;
    return sym_table_find(&object->table, object->store, address);
}

static size_t find_frames(struct sym_object *object, uint64_t address,
                          struct sym_frame frames[SYM_MAX_FRAMES])
{
    if (!object->debug_info)
        object->debug_info = sym_debug_info_open(object->store, object->binary, object->debug_file,
                                                 &object->identity);
    const char *function = sym_table_find(&object->table, object->store, address);
    return sym_debug_info_find(object->debug_info, address, function, frames);
}

static const struct sym_location *look_up(struct sym_object *object, uint64_t file_offset)
{
    uint64_t address = file_offset;
    struct sym_frame frames[SYM_MAX_FRAMES];
    frames[0] = (struct sym_frame){0};
    size_t count =
        find_address(object, file_offset, &address) ? find_frames(object, address, frames) : 1;
    struct sym_location *location =
        sym_allocate(object->store, sizeof *location + count * sizeof *frames);
    if (!location)
        return &unknown_location;
    location->address = address;
    location->frame_count = count;
    memcpy(location->frames, frames, count * sizeof *frames);
    return location;
}

const struct sym_location *sym_resolve(struct sym_object *object, uint64_t file_offset)
{
    if (!object)
        return &unknown_location;
    const struct sym_location *location = sym_map_get(&object->locations, file_offset);
    if (!location) {
        location = look_up(object, file_offset);
        object->store->out_of_memory |= !sym_map_put(&object->locations, file_offset, location);
    }
    return location;
}

const char *sym_problem(const struct symbolizer *symbolizer, size_t index)
{
    const struct sym_store *store = &symbolizer->store;
    if (index < store->problems.count)
        return ((const char *const *)store->problems.items)[index];
    if (index == store->problems.count && store->out_of_memory)
        return "out of memory while reading symbols; some names are missing";
    return NULL;
}
