/* A listener that keeps one kind's figures by the size of the block. */
#pragma once

#include "analyzer/model/births.h"

/* Class 0 holds the size 0; class n those from 2^(n-1) to below 2^n. */
#define SIZE_CLASSES 65

static inline uint8_t size_class(uint64_t size)
{
    return size ? (uint8_t)(64 - __builtin_clzll(size)) : 0;
}

/* Sizes below this always have accounts of their own, and so have as many larger ones. */
#define EXACT_SIZES 16384

struct size_account {
    uint64_t size; /* if it is for just one */
    struct account account;
    struct classes classes;
};

struct size_range {
    uint64_t smallest, largest; /* the wrong way round while there is none */
};

struct size_accounts {
    const struct model *model;
    enum exp_kind kind;
    struct size_account classes[SIZE_CLASSES];
    struct size_range allocated, leaked;
    struct size_account *exact;
    size_t exact_count;
    bool overflowed; /* some sizes are only in their classes */

    struct id_map numbers;
    size_t large_count;
    struct births mappings;
    uint32_t experiment;
};

/* Before the replay. */
struct size_accounts *size_accounts_create(struct model *model, enum exp_kind kind);
void size_accounts_destroy(void *accounts);
struct figures size_figures(const struct size_accounts *accounts,
                            const struct size_account *account);
