#include "analyzer/model/slice_sums.h"

#include "experiments/base/memory.h"

#include <stdlib.h>

static uint64_t key_of(const struct slice_change *change)
{
    return (uint64_t)change->site << 32 | change->of;
}

void slice_sums_add(struct slice_sums *sums, struct slice_change change)
{
    struct slice_changes *changes = &sums->changes;
    uint64_t position = id_map_get(&sums->positions, key_of(&change));
    if (position) {
        amount_add(&changes->items[position - 1].amount, change.amount);
        return;
    }
    if (changes->count == sums->room) {
        sums->room = 2 * sums->room + 1;
        changes->items = mem_resize(changes->items, sums->room, sizeof change);
    }
    changes->items[changes->count++] = change;
    id_map_put(&sums->positions, key_of(&change), changes->count);
}

struct slice_changes slice_sums_copy(const struct slice_sums *sums)
{
    const struct slice_changes *all = &sums->changes;
    struct slice_changes copy = {mem_zeroed(all->count + 1, sizeof *copy.items), 0};
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i].amount.bytes || all->items[i].amount.blocks)
            copy.items[copy.count++] = all->items[i];
    copy.items = mem_resize(copy.items, copy.count + 1, sizeof *copy.items);
    return copy;
}

void slice_sums_reset(struct slice_sums *sums)
{
    while (sums->changes.count)
        id_map_remove(&sums->positions, key_of(&sums->changes.items[--sums->changes.count]));
}

void slice_sums_deinit(struct slice_sums *sums)
{
    free(sums->changes.items);
    id_map_clear(&sums->positions);
}
