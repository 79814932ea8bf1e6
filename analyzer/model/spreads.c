#include "analyzer/model/spreads.h"

#include "analyzer/model/size_accounts.h"

#include <stdlib.h>

static void count(struct spreads *spreads, struct spread_count more)
{
    uint64_t key = (uint64_t)more.site << 16 | (uint64_t)more.spread << 8 | more.class;
    uint64_t position = id_map_get(&spreads->positions, key);
    if (position) {
        int64_t *blocks = &spreads->counts[position - 1].blocks;
        __builtin_add_overflow(*blocks, more.blocks, blocks);
        return;
    }
    *MEM_APPEND(spreads->counts, spreads->count) = more;
    id_map_put(&spreads->positions, key, spreads->count);
}

static uint8_t life_class(uint64_t nanoseconds)
{
    uint8_t class = 0;
    for (uint64_t rest = nanoseconds / 1000; rest; rest /= 10)
        class += 1;
    return class;
}

static void note_life(void *spreads, const struct model_event *event, uint64_t birth)
{
    if (event->change == CHANGE_ALLOCATED)
        count(spreads, (struct spread_count){event->site, SPREAD_OF_SIZES, size_class(event->size),
                                             event->amount.blocks});
    else if (event->change < CHANGE_LEAKED && event->amount.blocks < 0)
        count(spreads, (struct spread_count){event->site, SPREAD_OF_LIVES,
                                             life_class(event->time - MIN(event->time, birth)),
                                             amount_negated(event->amount).blocks});
}

struct spreads *spreads_create(struct ages *ages)
{
    struct spreads *spreads = mem_zeroed(1, sizeof *spreads);
    ages_listen(ages, note_life, spreads);
    return spreads;
}

void spreads_destroy(struct spreads *spreads)
{
    if (!spreads)
        return;
    free(spreads->counts);
    id_map_clear(&spreads->positions);
    free(spreads);
}
