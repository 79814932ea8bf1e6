#include "analyzer/symbols/symbols.h"

#include "analyzer/symbols/debug_info.h"
#include "analyzer/symbols/debuginfod.h"
#include "analyzer/symbols/mini_debug_info.h"
#include "analyzer/symbols/names.h"
#include "analyzer/symbols/symtab.h"
#include "experiments/binaries/locate.h"

#include <inttypes.h>
#include <stdlib.h>

struct symbolizer {
    struct sym_store store;
    struct string_set identities;
    struct sym_object **objects; /* numbered like `identities` */
    size_t object_count;
};

struct sym_object {
    struct sym_store *store;
    struct sym_identity identity; /* no string is NULL */
    bool loaded;
    struct sym_elf *binary;
    struct sym_elf *debug_file;
    struct sym_table table;
    struct sym_table variables;        /* read by the first lookup of one */
    struct sym_debug_info *debug_info; /* opened by the first lookup of a line */
    struct id_map location_numbers;    /* by file offset */
    struct sym_location **locations;
    size_t location_count;
};

struct symbolizer *sym_create(void)
{
    struct symbolizer *symbolizer = mem_zeroed(1, sizeof *symbolizer);
    symbolizer->store.download = sym_debuginfod_download;
    return symbolizer;
}

static void destroy_object(struct sym_object *object)
{
    for (size_t i = 0; i < object->location_count; i++)
        free(object->locations[i]);
    free(object->locations);
    id_map_clear(&object->location_numbers);
    sym_debug_info_close(object->debug_info);
    sym_table_deinit(&object->table);
    sym_table_deinit(&object->variables);
    sym_elf_close(object->debug_file);
    sym_elf_close(object->binary);
    free(object);
}

void sym_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    for (size_t i = 0; i < symbolizer->object_count; i++)
        destroy_object(symbolizer->objects[i]);
    free(symbolizer->objects);
    string_set_clear(&symbolizer->identities);
    string_set_clear(&symbolizer->store.strings);
    string_set_clear(&symbolizer->store.problems);
    id_map_clear(&symbolizer->store.symbols);
    free(symbolizer);
}

struct sym_object *sym_open(struct symbolizer *symbolizer, const struct sym_identity *identity)
{
    struct sym_store *store = &symbolizer->store;
    struct sym_identity own = *identity;
    own.path = string_set_intern(&store->strings, own.path);
    own.build_id = string_set_intern(&store->strings, own.build_id ? own.build_id : "");
    own.archive_dir = string_set_intern(&store->strings, own.archive_dir ? own.archive_dir : "");
    char *key = mem_format("%p %p %p %" PRIu64 " %" PRId64, own.path, own.build_id, own.archive_dir,
                           own.file_size, own.mtime);
    size_t number = string_set_add(&symbolizer->identities, key);
    free(key);
    if (number == symbolizer->object_count) {
        struct sym_object *object = mem_zeroed(1, sizeof *object);
        *object = (struct sym_object){.store = store, .identity = own};
        *MEM_APPEND(symbolizer->objects, symbolizer->object_count) = object;
    }
    return symbolizer->objects[number];
}

static void fill(const struct sym_object *object, struct sym_table *table)
{
    sym_table_add(table, object->store, object->binary, true);
    if (object->debug_file)
        sym_table_add(table, object->store, object->debug_file, false);
}

static bool has_dwarf(const struct sym_elf *file)
{
    size_t size;
    return sym_elf_find_section(file, ".debug_info", &size) ||
           sym_elf_find_section(file, ".zdebug_info", &size);
}

static struct sym_elf *find_debug_file(struct sym_store *store, const struct sym_elf *binary,
                                       const struct sym_identity *identity)
{
    struct sym_elf *file =
        sym_locate_debug_file(store, binary, identity->path, identity->archive_dir);
    if (!file && !has_dwarf(binary))
        file = store->download(store, SYM_DOWNLOAD_DEBUG_FILE, binary->build_id, identity->path);
    return file ? file : sym_mini_debug_info(store, binary, identity->path);
}

/* False if there is no binary. */
static bool load(struct sym_object *object)
{
    if (object->loaded)
        return object->binary;
    object->loaded = true;
    object->binary = sym_locate_binary(object->store, &object->identity);
    if (!object->binary)
        return false;
    object->debug_file = find_debug_file(object->store, object->binary, &object->identity);
    fill(object, &object->table);
    return true;
}

static bool find_address(struct sym_object *object, uint64_t file_offset, uint64_t *address)
{
    return load(object) && sym_elf_address(object->binary, file_offset, address);
}

const char *sym_function(struct sym_object *object, uint64_t file_offset)
{
    uint64_t address;
    if (!find_address(object, file_offset, &address))
        return NULL;
    return sym_table_find(&object->table, object->store, address);
}

const char *sym_variable(struct sym_object *object, uint64_t address)
{
    if (load(object) && !object->variables.holds_variables) {
        object->variables.holds_variables = true;
        fill(object, &object->variables);
    }
    return sym_table_find(&object->variables, object->store, address);
}

bool sym_defines(struct sym_object *object, const char *function)
{
    return load(object) && sym_table_has(&object->table, function);
}

uint64_t sym_aliases(struct sym_object *object, uint64_t file_offset, struct string_list *aliases)
{
    uint64_t address;
    if (!find_address(object, file_offset, &address))
        return 0;
    return sym_table_aliases(&object->table, address, aliases);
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

static struct sym_location *look_up(struct sym_object *object, uint64_t file_offset)
{
    uint64_t address = file_offset;
    struct sym_frame frames[SYM_MAX_FRAMES];
    frames[0] = (struct sym_frame){0};
    size_t count =
        find_address(object, file_offset, &address) ? find_frames(object, address, frames) : 1;
    struct sym_location *location = mem_zeroed(1, sizeof *location + count * sizeof *frames);
    location->address = address;
    location->frame_count = count;
    for (size_t i = 0; i < count; i++) {
        location->frames[i] = frames[i];
        location->frames[i].symbol = sym_mangled_name(object->store, frames[i].function);
    }
    return location;
}

const struct sym_location *sym_resolve(struct sym_object *object, uint64_t file_offset)
{
    uint64_t number = id_map_get(&object->location_numbers, file_offset);
    if (!number) {
        struct sym_location *location = look_up(object, file_offset);
        *MEM_APPEND(object->locations, object->location_count) = location;
        number = object->location_count;
        id_map_put(&object->location_numbers, file_offset, number);
    }
    return object->locations[number - 1];
}

const char *sym_symbol(const struct symbolizer *symbolizer, const char *function)
{
    return sym_mangled_name(&symbolizer->store, function);
}

const char *sym_problem(const struct symbolizer *symbolizer, size_t index)
{
    const struct string_list *problems = &symbolizer->store.problems.list;
    return index < problems->count ? problems->items[index] : NULL;
}
