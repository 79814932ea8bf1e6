/* A stack's identity: a 96-bit hash, built from the outermost frame inward. */
#pragma once

#include <stdint.h>

struct stack_key {
    uint64_t first;
    uint64_t second; /* its high half counts */
};

static inline struct stack_key stack_key_root(uint64_t seed)
{
    return (struct stack_key){(seed + 1) * UINT64_C(0x9e3779b97f4a7c15), seed};
}

static inline struct stack_key stack_key_extend(struct stack_key outer, uint64_t frame)
{
    unsigned __int128 product = (unsigned __int128)(outer.first ^ frame) * 0xd6e8feb86659fd93U;
    uint64_t turned = outer.second << 29 | outer.second >> 35;
    return (struct stack_key){(uint64_t)product ^ (uint64_t)(product >> 64),
                              (turned + frame) * UINT64_C(0xc2b2ae3d27d4eb4f)};
}
