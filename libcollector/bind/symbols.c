#include "libcollector/bind/symbols.h"

#include "libcollector/bind/overwrite.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>

enum { HIDDEN_VERSION = 0x8000 };
enum version { VERSION_DEFAULT, VERSION_OLD };

struct tables {
    const ElfW(Sym) * symbols;
    const char *names;
    const uint16_t *versions;
    const uint32_t *gnu_hash, *hash;
};

static uintptr_t dynamic_value(const struct link_map *object, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader relocates these in place, unless the section is read-only. */
static const void *dynamic_pointer(const struct link_map *object, ElfW(Sxword) tag)
{
    uintptr_t value = dynamic_value(object, tag);
    return (const void *)(value && value < object->l_addr ? value + object->l_addr : value);
}

/* Not strcmp: this runs before symbols_bind_to_libc has made that safe. */
static bool has_name(const struct tables *tables, const ElfW(Sym) * symbol, const char *name)
{
    const char *letter = tables->names + symbol->st_name;
    while (*letter && *letter == *name)
        letter++, name++;
    return *letter == *name;
}

static bool is_definition(const struct tables *tables, uint32_t index, const char *name,
                          enum version version)
{
    const ElfW(Sym) *symbol = &tables->symbols[index];
    bool is_hidden = tables->versions && (tables->versions[index] & HIDDEN_VERSION);
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) != STB_LOCAL &&
           is_hidden == (version == VERSION_OLD) && has_name(tables, symbol, name);
}

static uint32_t find_by_gnu_hash(const struct tables *tables, const char *name,
                                 enum version version)
{
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    uint32_t bucket_count = tables->gnu_hash[0], first_hashed = tables->gnu_hash[1];
    const uint32_t *buckets = tables->gnu_hash + 4 + 2 * (size_t)tables->gnu_hash[2];
    const uint32_t *hashes = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t candidate = hashes[index - first_hashed];
        if ((candidate | 1) == (hash | 1) && is_definition(tables, index, name, version))
            return index;
        if (candidate & 1)
            break;
    }
    return 0;
}

static uint32_t find_by_search(const struct tables *tables, const char *name, enum version version)
{
    for (uint32_t index = 1; tables->hash && index < tables->hash[1]; index++)
        if (is_definition(tables, index, name, version))
            return index;
    return 0;
}

static struct tables tables_of(const struct link_map *object)
{
    return (struct tables){dynamic_pointer(object, DT_SYMTAB), dynamic_pointer(object, DT_STRTAB),
                           dynamic_pointer(object, DT_VERSYM), dynamic_pointer(object, DT_GNU_HASH),
                           dynamic_pointer(object, DT_HASH)};
}

static struct definition find_version(const struct link_map *object, const char *name,
                                      enum version version)
{
    struct tables tables = tables_of(object);
    if (!tables.symbols || !tables.names)
        return (struct definition){0};
    uint32_t index = tables.gnu_hash ? find_by_gnu_hash(&tables, name, version)
                                     : find_by_search(&tables, name, version);
    if (!index)
        return (struct definition){0};
    const ElfW(Sym) *symbol = &tables.symbols[index];
    void *address = (void *)(object->l_addr + symbol->st_value);
    if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        address = ((void *(*)(void))address)();
    return (struct definition){object, symbol, address};
}

struct definition symbols_in(const struct link_map *object, const char *name)
{
    return find_version(object, name, VERSION_DEFAULT);
}

static const struct link_map *own_object(void)
{
    static const struct link_map *own;
    for (const struct link_map *object = _r_debug.r_map; !own; object = object->l_next)
        if (object->l_ld == _DYNAMIC)
            own = object;
    return own;
}

static struct definition find_between(const struct link_map *first, const struct link_map *end,
                                      const char *name)
{
    struct definition found = {0};
    for (const struct link_map *object = first; object != end && !found.object;
         object = object->l_next)
        found = symbols_in(object, name);
    return found;
}

bool symbols_is_module(const struct link_map *object)
{
    return symbols_in(object, "__collector_module_init").object;
}

static int find_module(struct dl_phdr_info *unused, size_t size, void *context)
{
    (void)unused, (void)size;
    struct definition *search = context;
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
        const char *name = strrchr(object->l_name, '/');
        if (name && strcmp(name, search->address) == 0 && symbols_is_module(object))
            search->object = object;
    }
    return 1;
}

const struct link_map *symbols_module_named(const char *last_part)
{
    struct definition search = {.address = (void *)last_part};
    dl_iterate_phdr(find_module, &search);
    return search.object;
}

bool symbols_came_late(void)
{
    static int answer;
    if (!answer)
        answer = find_between(_r_debug.r_map, own_object(), "gnu_get_libc_version").object ? 1 : -1;
    return answer > 0;
}

static const struct link_map *first_of_next(void)
{
    return symbols_came_late() ? _r_debug.r_map : own_object()->l_next;
}

struct definition symbols_next(const char *name)
{
    struct definition found = find_between(first_of_next(), NULL, name);
    return symbols_came_late() && found.object && symbols_is_module(found.object)
               ? (struct definition){0}
               : found;
}

struct definition symbols_first(const char *name)
{
    return find_between(_r_debug.r_map, NULL, name);
}

struct definition symbols_own(const char *name)
{
    return symbols_in(own_object(), name);
}

struct definition symbols_next_old(const char *name)
{
    struct definition found = {0};
    for (const struct link_map *object = first_of_next(); object && !found.object;
         object = object->l_next) {
        found = find_version(object, name, VERSION_OLD);
        if (!found.object)
            found = symbols_in(object, name);
    }
    return found;
}

struct definition symbols_earlier(const char *name)
{
    return symbols_came_late() ? (struct definition){0}
                               : find_between(_r_debug.r_map, own_object(), name);
}

bool symbols_defines(const struct link_map *object, const char *name)
{
    return symbols_in(object, name).object != NULL;
}

static void set_word(const uintptr_t *word, uintptr_t value, int protection)
{
    overwrite(word, &value, sizeof value, protection);
}

/* A library's symbol table lies in its first segment, which may hold code too. */
static void set_value(struct definition definition, uintptr_t value)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)definition.symbol, &found) != 0)
        return;
    const ElfW(Ehdr) *header = found.dlfo_map_start;
    const ElfW(Phdr) *segment = (const ElfW(Phdr) *)((const char *)header + header->e_phoff);
    while (segment->p_type != PT_LOAD)
        segment++;
    set_word(&definition.symbol->st_value, value,
             PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0));
}

/* The loader passes over a symbol whose value is 0. */
void symbols_hide(const char *name)
{
    set_value(symbols_in(own_object(), name), 0);
}

/* A word in which the loader has put, or will put, the address of another object's symbol. */
struct import {
    const struct tables *tables;
    const ElfW(Sym) * symbol;
    const uintptr_t *slot;
};

typedef void import_visitor(const struct import *import, const void *context);

static void visit_relocations(const struct link_map *object, const ElfW(Rela) * relocations,
                              size_t first, size_t size, import_visitor *visit, const void *context)
{
    struct tables tables = tables_of(object);
    if (!relocations || !tables.symbols || !tables.names)
        return;
    for (size_t i = first; i < size / sizeof *relocations; i++) {
        uint64_t type = ELF64_R_TYPE(relocations[i].r_info);
        struct import import = {&tables, &tables.symbols[ELF64_R_SYM(relocations[i].r_info)],
                                (const uintptr_t *)(object->l_addr + relocations[i].r_offset)};
        if (ARCH_RELOCATES_TO_SYMBOL(type) && import.symbol->st_shndx == SHN_UNDEF &&
            (uintptr_t)import.slot % sizeof *import.slot == 0)
            visit(&import, context);
    }
}

static void visit_imports(const struct link_map *object, import_visitor *visit, const void *context)
{
    /* The first DT_RELACOUNT name no symbol, and are most of a large program's. */
    visit_relocations(object, dynamic_pointer(object, DT_RELA), dynamic_value(object, DT_RELACOUNT),
                      dynamic_value(object, DT_RELASZ), visit, context);
    visit_relocations(object, dynamic_pointer(object, DT_JMPREL), 0,
                      dynamic_value(object, DT_PLTRELSZ), visit, context);
}

static void bind_import(const struct import *import, const void *libc)
{
    if (ELF64_ST_TYPE(import->symbol->st_info) != STT_FUNC)
        return;
    const char *name = import->tables->names + import->symbol->st_name;
    uintptr_t address = (uintptr_t)symbols_in(libc, name).address;
    /* Without an earlier definition, another address is an older version in libc itself. */
    if (address && *import->slot != address && find_between(_r_debug.r_map, libc, name).object)
        set_word(import->slot, address, PROT_READ);
}

void symbols_bind_to_libc(void)
{
    const struct link_map *libc = symbols_next("gnu_get_libc_version").object;
    if (libc)
        visit_imports(own_object(), bind_import, libc);
}

struct redirections {
    const struct redirection *list;
    size_t count;
};

static void redirect_import(const struct import *import, const void *context)
{
    const struct redirections *all = context;
    for (const struct redirection *one = all->list; one < all->list + all->count; one++)
        if (one->original && *import->slot == (uintptr_t)one->original &&
            has_name(import->tables, import->symbol, one->name))
            set_word(import->slot, (uintptr_t)one->wrapper, PROT_READ);
}

void symbols_redirect(const struct link_map *owner, struct redirection *list, size_t count)
{
    bool any = false;
    for (size_t i = 0; owner && i < count; i++) {
        struct definition definition = symbols_in(owner, list[i].name);
        if (!definition.object || ELF64_ST_TYPE(definition.symbol->st_info) != STT_FUNC)
            continue;
        list[i].original = definition.address;
        set_value(definition, (uintptr_t)list[i].wrapper - owner->l_addr);
        any = true;
    }
    for (const struct link_map *object = _r_debug.r_map; any && object; object = object->l_next)
        visit_imports(object, redirect_import, &(struct redirections){list, count});
}
