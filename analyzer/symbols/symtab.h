/* The functions, or the variables, in the symbol tables of a binary and its debug file. */
#pragma once

#include "analyzer/symbols/spans.h"
#include "experiments/binaries/elf_file.h"
#include "experiments/binaries/store.h"

/* All zero is an empty table of functions. */
struct sym_table {
    bool holds_variables;
    struct sym_symbol *symbols;
    size_t symbol_count;
    struct sym_spans spans; /* of indexes in `symbols` */
};

/* Adds .symtab and .dynsym; of a binary without them, what its dynamic segment exports. The file
 * must outlive the table. */
void sym_table_add(struct sym_table *table, struct sym_store *store, const struct sym_elf *file,
                   bool is_binary);
void sym_table_deinit(struct sym_table *table);

/* The readable name of the symbol that covers the address, or NULL. */
const char *sym_table_find(struct sym_table *table, struct sym_store *store, uint64_t address);
/* By the linker's name. */
bool sym_table_has(const struct sym_table *table, const char *name);
/* As sym_aliases. */
uint64_t sym_table_aliases(const struct sym_table *table, uint64_t address,
                           struct string_list *aliases);
