/* The step from a return address to its caller, boiled down to 32 bits and cached for all threads.
 * Rules describe frames that keep the return address just below the CFA; `bp` is the frame pointer.
 * All of it is hook-safe. */
#pragma once

#include "experiments/base/likely.h"
#include "libcollector/unwind/eh_frame.h"

#include <dlfcn.h>

/* Bits 0-2: the kind. Bits 3-23: a distance in bytes. Bits 24-31: how many words below the CFA the
 * caller's bp is saved, or 0 if bp still holds it. */
typedef uint32_t unwind_rule;

enum rule_kind {
    RULE_MISSING, /* no unwind table covers the address; also what an empty entry says of page 0 */
    RULE_FROM_SP, /* the CFA is sp plus the distance */
    RULE_FROM_BP, /* the CFA is bp plus the distance */
    RULE_REALIGNED, /* the CFA is stored at bp minus the distance, the caller's bp at bp */
    RULE_OUTERMOST,
    RULE_COMPLEX, /* it takes the interpreter */
};

enum { RULE_KIND_MASK = 7, RULE_DISTANCE_MASK = 0xfffff8, RULE_SAVED_BP_SHIFT = 24 };

static inline enum rule_kind rule_kind(unwind_rule rule)
{
    return (enum rule_kind)(rule & RULE_KIND_MASK);
}

static inline uintptr_t rule_distance(unwind_rule rule)
{
    return rule & RULE_DISTANCE_MASK;
}

static inline uintptr_t rule_saved_bp_distance(unwind_rule rule)
{
    return (uintptr_t)(rule >> RULE_SAVED_BP_SHIFT) * sizeof(uintptr_t);
}

/* An entry is a rule under the high bits of its address; with its index they give all the bits.
 * The second table takes the collisions of the first. */
enum { RULE_INDEX_BITS = 15, RULE_CACHE_SIZE = 1 << RULE_INDEX_BITS };
extern __attribute__((visibility("hidden"))) uint64_t rule_cache[2][RULE_CACHE_SIZE];

/* Told of an object before any of its rules is cached. If it returns false, none is. */
extern bool (*rule_admits_object)(const struct dl_find_object *object);

/* Gives a second table for what an object's own does not cover, or NULL. Loading it takes a lock.
 */
extern const struct eh_table *(*rule_spare_table)(const struct dl_find_object *object,
                                                  bool may_load);

unwind_rule rule_find_uncached(uintptr_t return_address);

static inline uint64_t rule_first_entry(uintptr_t return_address)
{
    return __atomic_load_n(&rule_cache[0][return_address % RULE_CACHE_SIZE], __ATOMIC_RELAXED);
}

static inline bool rule_entry_is_for(uint64_t entry, uintptr_t return_address)
{
    return entry >> 32 == return_address >> RULE_INDEX_BITS;
}

static inline unwind_rule rule_find(uintptr_t return_address)
{
    uint64_t entry = rule_first_entry(return_address);
    return likely(rule_entry_is_for(entry, return_address)) ? (unwind_rule)entry
                                                            : rule_find_uncached(return_address);
}

/* For code that was unloaded. */
void rules_forget(uintptr_t start, uintptr_t end);
/* For an object that has arrived, maybe where generated code was. */
void rules_forget_generated(uintptr_t start, uintptr_t end);

/* It caches and loads nothing, and so takes no lock. */
bool rule_is_missing(uintptr_t return_address);

bool rule_entry_for(uintptr_t address, struct eh_table *table, struct eh_entry *entry);
