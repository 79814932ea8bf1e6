/* A listener that counts each site's blocks by their size, and the freed ones by their life. */
#pragma once

#include "analyzer/model/ages.h"

enum spread {
    SPREAD_OF_SIZES, /* in the classes of size_accounts.h */
    SPREAD_OF_LIVES, /* class 0 is below a microsecond, and each further one ten times as long */
};

struct spread_count {
    uint32_t site;
    uint8_t spread, class;
    int64_t blocks; /* in units of 1 / ONE_BLOCK */
};

struct spreads {
    struct spread_count *counts; /* in no order */
    size_t count;
    struct id_map positions;
};

/* Before the replay. */
struct spreads *spreads_create(struct ages *ages);
void spreads_destroy(struct spreads *spreads);
