#include "analyzer/symbols/symtab.h"

#include "analyzer/symbols/names.h"
#include "analyzer/symbols/symbol_source.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { VERSION_HIDDEN = 0x8000, MAX_ALIASES = 1024 };

struct sym_symbol {
    const char *name;
    const char *readable; /* of the best alias; set by the first lookup */
    bool local;
    bool obsolete; /* only programs linked against an older version can call it */
};

static bool belongs(const struct sym_table *table, const GElf_Sym *entry)
{
    int type = GELF_ST_TYPE(entry->st_info);
    return (table->holds_variables ? type == STT_OBJECT
                                   : type == STT_FUNC || type == STT_GNU_IFUNC) &&
           entry->st_shndx != SHN_UNDEF;
}

static bool is_obsolete(const char *name, Elf_Data *versions, int index)
{
    GElf_Versym version;
    if (versions && gelf_getversym(versions, index, &version))
        return version & VERSION_HIDDEN;
    const char *at = strchr(name, '@');
    return at && at[1] != '@';
}

/* False if the source is damaged. */
static bool add_source(struct sym_table *table, struct sym_source source)
{
    bool intact = source.entries != NULL;
    GElf_Sym entry;
    for (int i = 0; source.entries && gelf_getsym(source.entries, i, &entry); i++) {
        if (!belongs(table, &entry))
            continue;
        const char *name = sym_source_name(&source, &entry);
        intact &= name != NULL;
        if (!name || !*name)
            continue;
        sym_spans_add(&table->spans, entry.st_value, entry.st_value + entry.st_size,
                      table->symbol_count);
        *MEM_APPEND(table->symbols, table->symbol_count) = (struct sym_symbol){
            .name = name,
            .local = GELF_ST_BIND(entry.st_info) == STB_LOCAL,
            .obsolete = is_obsolete(name, source.versions, i),
        };
    }
    return intact;
}

void sym_table_add(struct sym_table *table, struct sym_store *store, const struct sym_elf *file,
                   bool is_binary)
{
    /* A file has one table of each type. A damaged one may list the same table many times. */
    bool seen[2] = {false, false}, intact = true;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        bool *is_repeat = &seen[header.sh_type == SHT_DYNSYM];
        intact &= !*is_repeat && add_source(table, sym_source_of_section(file, section, &header));
        *is_repeat = true;
    }
    struct sym_source exported;
    if (is_binary && !seen[0] && !seen[1] && sym_source_of_segments(file, &exported))
        intact = add_source(table, exported);
    if (!intact)
        string_set_format(&store->problems, "%s: damaged symbol table; some names are missing",
                          file->path);
    sym_spans_sort(&table->spans);
}

void sym_table_deinit(struct sym_table *table)
{
    free(table->symbols);
    free(table->spans.items);
}

/* Of two names for one function, the one that callers write: `free`, not `cfree` or `__libc_free`.
 */
static bool is_more_public(const struct sym_symbol *a, const struct sym_symbol *b)
{
    if (a->local != b->local)
        return b->local;
    size_t a_underscores = strspn(a->name, "_");
    size_t b_underscores = strspn(b->name, "_");
    if (a_underscores != b_underscores)
        return a_underscores < b_underscores;
    if (a->obsolete != b->obsolete)
        return b->obsolete;
    size_t a_length = sym_base_length(a->name);
    size_t b_length = sym_base_length(b->name);
    return a_length != b_length ? a_length < b_length : strcmp(a->name, b->name) < 0;
}

const char *sym_table_find(struct sym_table *table, struct sym_store *store, uint64_t address)
{
    const struct sym_span *first = sym_spans_find(&table->spans, address, NULL);
    if (!first)
        return NULL;
    struct sym_symbol *symbols = table->symbols;
    struct sym_symbol *found = &symbols[first->value];
    if (found->readable)
        return found->readable;
    const struct sym_symbol *best = found;
    for (const struct sym_span *alias = first;
         alias && alias->start == first->start && alias->end == first->end;
         alias = sym_spans_find(&table->spans, address, alias))
        if (is_more_public(&symbols[alias->value], best))
            best = &symbols[alias->value];
    found->readable = sym_readable_name(store, best->name);
    return found->readable;
}

bool sym_table_has(const struct sym_table *table, const char *name)
{
    size_t length = strlen(name);
    for (const struct sym_symbol *symbol = table->symbols;
         symbol && symbol < table->symbols + table->symbol_count; symbol++)
        if (strncmp(symbol->name, name, length) == 0 && sym_base_length(symbol->name) == length)
            return true;
    return false;
}

uint64_t sym_table_aliases(const struct sym_table *table, uint64_t address,
                           struct string_list *aliases)
{
    const struct sym_span *first = sym_spans_find(&table->spans, address, NULL);
    for (const struct sym_span *span = first; span && span->start == first->start;
         span = sym_spans_find(&table->spans, address, span)) {
        const char *name = table->symbols[span->value].name;
        if (aliases->count < MAX_ALIASES)
            *MEM_APPEND(aliases->items, aliases->count) =
                mem_substring(name, MIN(sym_base_length(name), SYM_MAX_NAME_LENGTH));
    }
    return first ? address - first->start : 0;
}
