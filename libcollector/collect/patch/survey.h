/* Finds the allocator in a binary, and plans the patches of its entries. */
#pragma once

#include "experiments/base/range_set.h"
#include "experiments/binaries/store.h"
#include "experiments/format/patches.h"
#include "libcollector/collect/options/options.h"
#include "libcollector/collect/patch/function_list.h"

/* With the file's addresses. All zero for a binary without an allocator. */
struct survey {
    struct exp_patch_plan *plans;
    size_t count;
    const char *warning;    /* words that follow the binary's name; in the surveyor's store */
    struct range_set reach; /* the functions that the entries lead to; whole only if asked for */
};

/* Starts zeroed but for `prefixes`. */
struct surveyor {
    const struct word_list *prefixes;
    struct sym_store store;
    struct string_set prefixes_found;
};

/* `root` is a path to the process's root directory, for debug files, or "". */
struct survey survey_binary(struct surveyor *surveyor, const struct sym_elf *binary,
                            const char *root, bool wants_reach);
/* Its allocator, and the calls that the collector otherwise wraps. */
struct survey survey_libc(struct surveyor *surveyor, const struct sym_elf *libc);
void survey_clear(struct survey *survey);
