/* Adds up changes in bytes by index, at a cost that depends only on the indexes touched. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct byte_change {
    uint32_t index;
    uint64_t bytes; /* modulo 2^64 */
};

struct byte_changes {
    struct byte_change *items;
    size_t count;
};

/* Starts zeroed. */
struct change_sums {
    struct byte_changes changes; /* in the order of their first change; some may be 0 */
    uint32_t *positions;         /* by index: 1 + its position in `changes`, or 0 */
    size_t position_count;
};

void change_sums_add(struct change_sums *sums, uint32_t index, uint64_t bytes);
void change_sums_deinit(struct change_sums *sums);
