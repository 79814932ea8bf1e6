/* Single live blocks, and how long the freed ones lived. */
#pragma once

#include "analyzer/model/model.h"

struct aged_block {
    uint64_t address, size;
    uint64_t time; /* of its allocation */
    uint32_t site, process;
};

typedef void block_visitor(void *context, const struct aged_block *block);

/* Of a site's freed blocks, in nanoseconds. */
struct lives {
    double count, sum;
    uint64_t longest;
};

/* Starts zeroed. */
struct site_lives {
    struct lives *items;
    size_t count;
};

void lives_add(struct lives *sum, struct lives more);
void site_lives_add(struct site_lives *lives, uint32_t site, struct lives more);

/* The blocks of a replay. Of ended processes it keeps only the latest ones'. Starts zeroed. */
struct block_register {
    struct process_blocks *processes; /* numbered like the model's */
    size_t process_count;
    uint32_t *ended; /* processes, in the order of their ends */
    size_t ended_count, forgotten_count;
    size_t ended_blocks;
};

void block_register_add(struct block_register *blocks, const struct aged_block *block);
void block_register_end(struct block_register *blocks, uint32_t process);
/* Adds a block, or releases one and adds its life. */
void block_register_note(struct block_register *blocks, struct site_lives *lives,
                         const struct model_event *event);
/* Those of the running processes, or else those of the ended ones. */
void block_register_each(const struct block_register *blocks, bool running, block_visitor *visit,
                         void *context);
void block_register_deinit(struct block_register *blocks);
