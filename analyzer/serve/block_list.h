/* The largest or oldest single blocks: live ones while following, and leaked ones afterwards. */
#pragma once

#include "analyzer/profile/place_list.h"

struct block_list {
    const struct place_list *places; /* up to date */
    uint64_t place;                  /* or NO_PLACE for all */
    uint64_t limit;
    bool by_age;
};

/* The table `blocks`. Returns how many the limit left out. */
uint64_t block_list_write(const struct block_list *list, struct output *output);
