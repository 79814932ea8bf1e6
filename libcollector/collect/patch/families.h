/* Tells by their names which of a binary's functions are an allocator's. */
#pragma once

#include "experiments/base/string_set.h"
#include "experiments/format/functions.h"
#include "libcollector/collect/options/options.h"
#include "libcollector/collect/patch/function_list.h"

struct families {
    struct string_set prefixes; /* the empty one stands for malloc itself */
    bool has_mimalloc, has_tcmalloc;
    /* The binary shows jemalloc, mimalloc or tcmalloc, which are built apart from their callers. */
    bool is_well_known;
    bool is_sanitizers;
};

/* Quick for a binary without any. `asked` are the prefixes of --allocator. */
bool families_find(struct families *families, const struct sym_elf *symbols,
                   const struct word_list *asked);
void families_clear(struct families *families);

/* Both give EXP_FUNCTION_COUNT for any other name. */
enum exp_function families_member(const struct families *families, const char *name);
enum exp_function libc_member(const char *name);

/* Whether the inlined quick path of a well-known malloc would call this function. */
bool is_slow_path(const char *name);
/* Whether the name is like those of a well-known allocator's inner functions. */
bool is_named_as_inner(const char *name);
