/*
 * Turns offsets in ELF files into functions, files and lines. See doc/symbols.md.
 *
 * Whatever these functions return belongs to the symbolizer and lasts until sym_destroy. Strings
 * are interned: equal texts have equal pointers. They come from files, so escape them on output.
 * Only one thread at a time may use symbolizers. They hold no descriptor of a file between
 * calls. The first lookup in an object may wait for a debuginfod server.
 */
#pragma once

#include "analyzer/symbols/frame.h"
#include "experiments/base/memory.h"
#include "experiments/binaries/identity.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct symbolizer;
struct sym_object;

struct sym_location {
    uint64_t address;   /* as in the object's symbol table; the file offset if there is no file */
    size_t frame_count; /* at least 1 */
    struct sym_frame frames[]; /* innermost first; only the last is not inlined */
};

/* No function fails: what cannot be found is unknown. */
struct symbolizer *sym_create(void);
void sym_destroy(struct symbolizer *symbolizer);

/* Equal identities give the same object. Reads nothing yet, and copies the strings. */
struct sym_object *sym_open(struct symbolizer *symbolizer, const struct sym_identity *identity);

/*
 * `file_offset` is pc - vaddr + foffset, and lies in the instruction asked about: for a return
 * address, subtract 1 first. Answers are cached. Never NULL.
 */
const struct sym_location *sym_resolve(struct sym_object *object, uint64_t file_offset);

/*
 * The function whose symbol covers the offset, or NULL. Reads no DWARF. Unless NULL, it is the
 * function of sym_resolve's last frame.
 */
const char *sym_function(struct sym_object *object, uint64_t file_offset);
/* The variable at an address as the symbol table has them, or NULL. */
const char *sym_variable(struct sym_object *object, uint64_t address);
/* By the linker's name. */
bool sym_defines(struct sym_object *object, const char *function);
/* Adds all the linker's names of that function to a list of the caller's, and gives how far into
 * the function the offset lies. */
uint64_t sym_aliases(struct sym_object *object, uint64_t file_offset, struct string_list *aliases);
/* The `symbol` that goes with a name which this symbolizer gave, or NULL. */
const char *sym_symbol(const struct symbolizer *symbolizer, const char *function);

/*
 * What has gone wrong so far, in all objects, for the report's warnings: one line each, naming
 * the file, without repeats. Lookups add to them, so ask last. NULL past the end.
 */
const char *sym_problem(const struct symbolizer *symbolizer, size_t index);
