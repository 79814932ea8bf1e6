#include "analyzer/replay/live_table.h"

#include "experiments/base/memory.h"

#include <stdlib.h>

enum { SLOTS_PER_DISCARD = 1 << 18 };

/* Collisions cost mispredicted branches, so a table stays sparse while that takes little memory. */
static size_t most_blocks(size_t slots)
{
    return slots < LARGE_TABLE_SLOTS ? slots / 4 : slots / 8 * 5;
}

void live_table_grow(struct live_table *table)
{
    struct live_table old = *table;
    size_t old_slots = old.slots ? old.mask + 1 : 0,
           slots = old_slots ? old_slots * 2 : FEWEST_SLOTS;
    table->slots = mem_zeroed(slots, sizeof *table->slots);
    table->tags = table->has_tags ? mem_zeroed(slots, sizeof *table->tags) : NULL;
    table->mask = slots - 1;
    table->room = most_blocks(slots) - most_blocks(old_slots);
    for (size_t i = 0; i < old_slots; i++) {
        /* The new table fills from its start and its middle, so both are never there in full. */
        if (i % SLOTS_PER_DISCARD == 0)
            mem_discard(old.slots, i * sizeof *old.slots);
        if (!old.slots[i].address)
            continue;
        struct block *slot = live_table_slot(table, old.slots[i].address);
        *slot = old.slots[i];
        if (table->tags)
            table->tags[slot - table->slots] = old.tags[i];
    }
    free(old.slots);
    free(old.tags);
}

void live_table_clear(struct live_table *table)
{
    free(table->slots);
    free(table->tags);
    *table = (struct live_table){0};
}
