/* Gives each distinct stack an id, and stores it once. Hook-safe; look-ups take no lock. */
#pragma once

#include "libcollector/unwind/stack_key.h"

#include <stddef.h>

struct stack_entry {
    struct stack_key key;
    uint32_t id; /* written last; 0 while empty */
};

/* Its address, with the logarithm of its size in the low bits: one word, so that both agree. */
extern __attribute__((visibility("hidden"))) uintptr_t stack_table;
enum { STACK_TABLE_BITS_MASK = 63 };

static inline size_t stack_table_capacity(uintptr_t table)
{
    return (size_t)1 << (table & STACK_TABLE_BITS_MASK);
}

static inline struct stack_entry *stack_table_entries(uintptr_t table)
{
    return (struct stack_entry *)(table & ~(uintptr_t)STACK_TABLE_BITS_MASK);
}

/* Returns the stack's id, or 0 if it is new; `*slot` is where it stands or belongs. */
static inline uint32_t stack_table_probe(uintptr_t table, struct stack_key key,
                                         struct stack_entry **slot)
{
    size_t index = key.wide >> (-table & STACK_TABLE_BITS_MASK);
    for (;; index = (index + 1) & (stack_table_capacity(table) - 1)) {
        *slot = &stack_table_entries(table)[index];
        uint32_t id = __atomic_load_n(&(*slot)->id, __ATOMIC_ACQUIRE);
        if (__builtin_expect((*slot)->key.wide == key.wide && (*slot)->key.narrow == key.narrow,
                             1) ||
            !id)
            return id;
    }
}

static inline uint32_t stack_table_find(struct stack_key key)
{
    struct stack_entry *slot;
    return stack_table_probe(__atomic_load_n(&stack_table, __ATOMIC_ACQUIRE), key, &slot);
}

/* Empties the table, for a new process. Nothing else may run. */
void stack_table_reset(void);

/* These return EXP_STACK_NONE when the stack cannot be written. */
uint64_t stack_table_intern(const uint64_t *frames, size_t count);
uint64_t stack_table_intern_linked(const uint64_t *frames, size_t count, uint64_t outer);

void stack_table_keep_frames(void);
size_t stack_table_frames(uint64_t id, uint64_t *frames, size_t capacity);
