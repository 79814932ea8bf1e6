/* A profile's sites added up by place. A place keeps its number as the profile grows. */
#pragma once

#include "analyzer/profile/profile.h"

enum place_value {
    PLACE_LIVE_BYTES,
    PLACE_LIVE_BLOCKS,
    PLACE_PEAK_BYTES,
    PLACE_LEAKED_BYTES,
    PLACE_LEAKED_BLOCKS,
    PLACE_BYTES,
    PLACE_ALLOCS,
    PLACE_FREES,
    PLACE_MEAN_LIFE,
    PLACE_LONGEST_LIFE,
    PLACE_VALUE_COUNT
};

struct listed_place {
    struct source_frame frame;
    uint64_t values[PLACE_VALUE_COUNT]; /* the columns that can be sorted by */
    struct figures figures;
    struct lives lives;
    struct trend trend;
    uint32_t site_count;
    uint32_t main_site; /* the one that holds most, or else allocated most */
};

#define NO_PLACE UINT32_MAX

/* Start with `profile` set. */
struct place_list {
    struct profile *profile;
    struct listed_place *places;
    size_t count;
    uint32_t *of_site; /* or NO_PLACE */
    size_t site_count;
    struct id_map numbers; /* the outline's number of a line -> 1 + its place */
};

void place_list_update(struct place_list *list);
void place_list_deinit(struct place_list *list);

/* By its name in JSON. */
bool place_value_parse(const char *name, enum place_value *value, struct exp_error *error);
/* The numbers of all places, largest first, for the caller to free. */
uint32_t *place_list_order(const struct place_list *list, enum place_value value);
/* The table `places`, with a row for each of `numbers`. */
void place_list_write(const struct place_list *list, struct output *output, const uint32_t *numbers,
                      size_t count);
