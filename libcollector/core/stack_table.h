/* Gives each distinct stack an id, and stores it once. Hook-safe; look-ups take no lock. */
#pragma once

#include "libcollector/unwind/stack_key.h"

#include <stddef.h>

struct stack_entry {
    uint64_t first; /* 0 while empty */
    uint32_t second;
    uint32_t id;
};

/* Its address, with the logarithm of its size in the low bits: one word, so that both agree. */
extern __attribute__((visibility("hidden"))) uintptr_t stack_table;
enum { STACK_TABLE_BITS_MASK = 63 };

static inline struct stack_entry *stack_table_slot(uintptr_t table, struct stack_key key)
{
    struct stack_entry *entries = (struct stack_entry *)(table & ~(uintptr_t)STACK_TABLE_BITS_MASK);
    size_t mask = ((size_t)1 << (table & STACK_TABLE_BITS_MASK)) - 1;
    for (size_t index = key.first >> 1;; index++) {
        struct stack_entry *entry = &entries[index & mask];
        uint64_t first = __atomic_load_n(&entry->first, __ATOMIC_ACQUIRE);
        if (__builtin_expect(first == (key.first | 1) && entry->second == key.second >> 32, 1) ||
            !first)
            return entry;
    }
}

/* 0 if it is new. */
static inline uint32_t stack_table_find(struct stack_key key)
{
    const struct stack_entry *entry =
        stack_table_slot(__atomic_load_n(&stack_table, __ATOMIC_ACQUIRE), key);
    /* Another thread may have filled an empty slot since, with another stack. */
    return __atomic_load_n(&entry->first, __ATOMIC_ACQUIRE) == (key.first | 1) &&
                   entry->second == key.second >> 32
               ? __atomic_load_n(&entry->id, __ATOMIC_RELAXED)
               : 0;
}

/* Empties the table, for a new process. Nothing else may run. */
void stack_table_reset(void);

/* These return EXP_STACK_NONE when the stack cannot be written. */
uint64_t stack_table_intern(const uint64_t *frames, size_t count);
uint64_t stack_table_intern_linked(const uint64_t *frames, size_t count, uint64_t outer);

void stack_table_keep_frames(void);
size_t stack_table_frames(uint64_t id, uint64_t *frames, size_t capacity);
