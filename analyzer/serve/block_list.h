/* Single blocks, by size or by age. */
#pragma once

#include "analyzer/output/table.h"
#include "analyzer/query/places.h"
#include "analyzer/replay/follower.h"

struct block_list {
    const struct follower *follower;
    const struct place_table *places; /* up to date */
    uint64_t place;                   /* or NO_PLACE for all */
    uint64_t limit;
    bool by_age, is_ascending;
    bool with_leaks; /* also those that ended processes have left */
};

/* The table `blocks`. Returns how many the limit left out. */
uint64_t block_list_write(const struct block_list *list, struct output *output);
