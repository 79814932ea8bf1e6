/* A listener that accounts for a process's resident size, at the most telling reading of all
 * (see model_reading). The rules are stated in doc/memory.md. */
#pragma once

#include "analyzer/model/model.h"

/* They add up to the resident size. */
enum resident_part {
    RESIDENT_BLOCKS,
    RESIDENT_INHERITED,
    RESIDENT_EARLIER,       /* all that was there before an attach */
    RESIDENT_BESIDE_BLOCKS, /* on the same pages */
    RESIDENT_FREE_PAGES,
    RESIDENT_MAPPINGS,
    RESIDENT_STATIC_DATA,
    RESIDENT_FILES,
    RESIDENT_SHARED,
    RESIDENT_STACKS,
    RESIDENT_PROFILER,
    RESIDENT_REMAINDER,
    RESIDENT_PART_COUNT,
};

/* A site's live blocks or anonymous mappings. */
struct holding {
    uint64_t blocks, bytes;
    uint64_t resident; /* of blocks: their shares of the pages that they lie on */
};

struct reading_name {
    uint32_t experiment, pid;
    uint64_t time; /* on the packet clock */
};

/* A survey looks at every live block. So that a heap which keeps growing does not cost the square
 * of its size, only some readings are surveyed once the surveys outweigh the events. Those that
 * the process will outgrow are passed over first, since they seldom stay the best. */
struct reading_choice {
    bool is_given; /* by residency_create_for */
    bool has_best, is_best_surveyed;
    struct reading_name best;
    uint32_t process;
    struct footprint footprint;
    uint64_t blocks_surveyed;
};

struct residency {
    const struct model *model;
    struct reading_choice choice;
    /* The rest is of the last reading that was surveyed. */
    bool has_reading;
    uint32_t process;
    struct footprint footprint;
    struct exp_reading_header reading;
    uint64_t parts[RESIDENT_PART_COUNT];
    uint64_t block_bytes;     /* of all live blocks, resident or not */
    uint64_t inherited_bytes; /* the same */
    uint64_t still_shared;    /* of the inherited part */
    bool knows_shared;
    bool knows_pages; /* not where blocks were sampled, or only their levels noted */
    struct holding *holdings, *heritage; /* by site */
    size_t holding_count;
};

/* Before the replay. */
struct residency *residency_create(struct model *model);
/* The same, to survey just the reading that another's choice has passed over. */
struct residency *residency_create_for(struct model *model, struct reading_name reading);
void residency_destroy(void *residency);
