/* The functions that a binary's symbols show. */
#pragma once

#include "experiments/binaries/elf_file.h"
#include "libcollector/arch/arch.h"

#include ARCH_HEADER(patch_planner.h)

struct function {
    const char *name; /* in the file's mapping */
    uint64_t address, size;
};

struct function_list {
    const struct sym_elf *binary;
    struct function *items; /* by address */
    size_t count;
};

bool has_full_symbols(const struct sym_elf *file);

/* From the full table of `file`, or else from the dynamic one. A function that is chosen as the
 * program loads has the size 0. */
void functions_each(const struct sym_elf *file,
                    void (*visit)(void *context, const struct function *function), void *context);

/* A function or a variable; its address is 0 if there is none. */
struct function exported_symbol(const struct sym_elf *file, const char *name);

/* `symbols` is the binary, or its debug file. The caller frees the items. */
struct function_list function_list_read(const struct sym_elf *binary,
                                        const struct sym_elf *symbols);
/* These give NULL if there is none. */
const struct function *function_holding(const struct function_list *list, uint64_t address);
const struct function *function_named(const struct function_list *list, const char *name);

/* Empty for NULL, and for one that does not lie in the binary's code. */
struct arch_code function_code(const struct function_list *list, const struct function *function);
/* The binary's next segment of code, from `*index` on; empty after the last. */
struct arch_code next_code_segment(const struct sym_elf *binary, int *index);
/* Whether the address lies in a table of jumps into other binaries. */
bool is_import_stub(const struct sym_elf *binary, uint64_t address);
