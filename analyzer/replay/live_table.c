#include "analyzer/replay/live_table.h"

#include "experiments/base/memory.h"

#include <stdlib.h>

enum { LARGE_TABLE_SLOTS = 1 << 17 };

/* Collisions cost mispredicted branches, so a table stays sparse while that takes little memory. */
static size_t most_blocks(size_t slots)
{
    return slots < LARGE_TABLE_SLOTS ? slots / 4 : slots / 8 * 5;
}

void live_table_grow(struct live_table *table)
{
    struct live_table old = *table;
    size_t old_slots = old.slots ? old.mask + 1 : 0, slots = old_slots ? old_slots * 2 : 64;
    table->slots = mem_zeroed(slots, sizeof *table->slots);
    table->mask = slots - 1;
    table->room = most_blocks(slots) - most_blocks(old_slots);
    for (size_t i = 0; i < old_slots; i++)
        if (old.slots[i].address)
            *live_table_slot(table, old.slots[i].address) = old.slots[i];
    free(old.slots);
}

void live_table_clear(struct live_table *table)
{
    free(table->slots);
    *table = (struct live_table){0};
}
