/* Finds the record of one thread among thousands, by a number. Hook-safe. Changes need a lock. A
 * search needs it only if keys change. Each store leaves the chains whole, so a child that was
 * forked during a change can go on with them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* About as many chains as the largest programs have threads. */
enum { CHAIN_INDEX_BITS = 12 };

/* A member of the record. */
struct chain_link {
    struct chain_link *next;
    uintptr_t key; /* 0 while it is in no chain */
};

struct chain_index {
    struct chain_link *chains[1 << CHAIN_INDEX_BITS];
};

#define CHAIN_RECORD(link, type, member) ((type *)((char *)(link)-offsetof(type, member)))

static inline struct chain_link **chain_of(struct chain_index *index, uintptr_t key)
{
    return &index->chains[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CHAIN_INDEX_BITS)];
}

/* The link that was given this key last, or NULL. */
static inline struct chain_link *chain_find(struct chain_index *index, uintptr_t key)
{
    struct chain_link *link = __atomic_load_n(chain_of(index, key), __ATOMIC_ACQUIRE);
    while (link && link->key != key)
        link = link->next;
    return link;
}

/* A key of 0 takes the link out. */
static inline void chain_set_key(struct chain_index *index, struct chain_link *link, uintptr_t key)
{
    if (link->key) {
        struct chain_link **at = chain_of(index, link->key);
        while (*at && *at != link)
            at = &(*at)->next;
        if (*at)
            __atomic_store_n(at, link->next, __ATOMIC_RELEASE);
    }
    __atomic_store_n(&link->key, key, __ATOMIC_RELEASE);
    if (key) {
        link->next = *chain_of(index, key);
        __atomic_store_n(chain_of(index, key), link, __ATOMIC_RELEASE);
    }
}
