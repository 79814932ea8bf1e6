/* A stack's identity: a 96-bit hash, built from the outermost frame inward. Each step is a
 * bijection, so stacks that differ in one frame never collide. */
#pragma once

#include <stdint.h>

struct stack_key {
    uint64_t wide; /* its high bits are the best mixed */
    uint32_t narrow;
} __attribute__((packed, aligned(4)));

static inline struct stack_key stack_key_extend(struct stack_key outer, uint64_t frame)
{
    uint64_t wide = outer.wide << 29 | outer.wide >> 35;
    uint32_t narrow = outer.narrow << 13 | outer.narrow >> 19;
    return (struct stack_key){(wide ^ frame) * UINT64_C(0xd6e8feb86659fd93),
                              (narrow + (uint32_t)frame) * UINT32_C(0x9e3779b1)};
}

static inline struct stack_key stack_key_root(uint64_t seed)
{
    return stack_key_extend((struct stack_key){UINT64_C(0x9e3779b97f4a7c15), 1}, seed);
}
