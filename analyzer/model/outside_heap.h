/* Private memory that was resident at one reading, and that the recorded blocks do not explain. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Less is not worth a word: runtimes and libraries have that much in tables of their own. */
#define LEAST_OUTSIDE (UINT64_C(32) << 20)

enum outside_part {
    OUTSIDE_MAPPED,      /* by recorded calls */
    OUTSIDE_STATIC_DATA, /* zero-filled data of binaries */
    OUTSIDE_SEGMENT,     /* taken with sbrk */
    OUTSIDE_UNRECORDED,  /* other anonymous memory */
    OUTSIDE_PART_COUNT
};

struct outside_heap {
    uint64_t time;
    uint64_t resident, live; /* of the whole process then, as in a footprint */
    uint64_t parts[OUTSIDE_PART_COUNT];
    uint32_t mapper;       /* a stack, from the call of mmap that holds most of OUTSIDE_MAPPED */
    uint64_t mapper_bytes; /* 0 if there is none */
    bool lacks_mappings;   /* live statistics record none */
};

static inline uint64_t outside_bytes(const struct outside_heap *outside)
{
    uint64_t sum = 0;
    for (int part = 0; part < OUTSIDE_PART_COUNT; part++)
        sum += outside->parts[part];
    return sum;
}
