#include "analyzer/symbols/entry_names.h"

#include "analyzer/symbols/names.h"

/* A name takes a few steps for each scope around it; only a damaged file needs more. */
enum { MAX_STEPS = 64 };

static const char *name_entry(struct sym_entry entry, int steps);

/* The offsets that each child of an entry covers with its descendants. */
static const struct sym_spans *list_children(struct sym_dwarf *file, uint64_t offset)
{
    bool is_new;
    struct sym_spans *list = sym_spans_of_entry(&file->children, offset, &is_new);
    if (!is_new)
        return list;
    struct sym_entry parent = sym_entry_at(file, offset);
    for (struct sym_entry child = parent.die ? sym_entry_child(parent) : parent; child.die;) {
        uint64_t start = sym_entry_offset(child);
        child = sym_entry_next(child);
        if (sym_dwarf_admit(file))
            sym_spans_add(list, start, child.die ? sym_entry_offset(child) : UINT64_MAX, 0);
    }
    sym_entry_release(parent);
    sym_spans_sort(list);
    return list;
}

static bool is_c(struct sym_dwarf *file, uint64_t root_offset)
{
    struct sym_entry root = sym_entry_at(file, root_offset);
    uint64_t language = root.die ? sym_entry_value(root, DW_AT_language).number : 0;
    sym_entry_release(root);
    return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

/* Entries have no link to their parent, so this descends from the root. None at the top level. */
static struct sym_entry find_scope(struct sym_entry entry)
{
    struct sym_dwarf *file = entry.file;
    uint64_t target = sym_entry_offset(entry);
    Dwarf_Off root;
    if (!sym_dwarf_ok(file, dwarf_CU_dieoffset_given_die(entry.die, &root, &file->error)) ||
        is_c(file, root))
        return (struct sym_entry){0};
    uint64_t parent = root;
    for (int depth = 0; depth < SYM_MAX_NESTING; depth++) {
        const struct sym_span *child = sym_spans_find(list_children(file, parent), target, NULL);
        if (!child)
            break;
        if (child->start == target)
            return parent == root ? (struct sym_entry){0} : sym_entry_at(file, parent);
        parent = child->start;
    }
    return (struct sym_entry){0};
}

/* Names and releases an entry that may be absent. */
static const char *name_other(struct sym_entry other, int steps)
{
    const char *name = other.die ? name_entry(other, steps + 1) : NULL;
    sym_entry_release(other);
    return name;
}

static const char *own_name(struct sym_entry entry)
{
    const char *name = sym_entry_text(entry, DW_AT_name);
    if (name)
        return name;
    switch (sym_entry_tag(entry)) {
    case DW_TAG_namespace:
        return "(anonymous namespace)";
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return "{unnamed type}";
    default:
        return NULL;
    }
}

static const char *make_name(struct sym_entry entry, int steps)
{
    struct sym_store *store = entry.file->store;
    const char *symbol = sym_entry_text(entry, DW_AT_linkage_name);
    if (!symbol)
        symbol = sym_entry_text(entry, DW_AT_MIPS_linkage_name);
    /* Any other linkage name is an assembler label, such as glibc's __GI_ aliases. */
    if (symbol && sym_is_mangled(symbol) && sym_entry_tag(entry) == DW_TAG_subprogram)
        return sym_readable_name(store, symbol);

    struct sym_entry origin = sym_entry_follow(entry, DW_AT_abstract_origin);
    if (!origin.die)
        origin = sym_entry_follow(entry, DW_AT_specification);
    if (origin.die)
        return name_other(origin, steps);

    const char *name = own_name(entry);
    if (!name && sym_entry_tag(entry) != DW_TAG_lexical_block)
        return NULL;
    const char *scope = name_other(find_scope(entry), steps);
    if (!name)
        return scope;
    return string_set_format(&store->strings, "%.*s%s%.*s", SYM_MAX_NAME_LENGTH, scope ? scope : "",
                             scope ? "::" : "", SYM_MAX_NAME_LENGTH, name);
}

static const char *name_entry(struct sym_entry entry, int steps)
{
    uint64_t key = sym_entry_offset(entry);
    const char *name = (const char *)(uintptr_t)id_map_get(&entry.file->names, key);
    if (name)
        return name;
    if (steps > MAX_STEPS) {
        sym_dwarf_damaged(entry.file, "entries refer to each other without end");
        return NULL;
    }
    name = sym_dwarf_admit(entry.file) ? make_name(entry, steps) : NULL;
    if (name) {
        sym_dwarf_count_text(entry.file, name);
        id_map_put(&entry.file->names, key, (uintptr_t)name);
    }
    return name;
}

const char *sym_entry_name(struct sym_entry entry)
{
    return name_entry(entry, 0);
}
