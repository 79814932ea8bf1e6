/* A listener that keeps the age of each live block of one kind, and how long the freed ones lived.
 */
#pragma once

#include "analyzer/model/births.h"

enum measure { IN_TIME, IN_BYTES, IN_GENERATIONS, MEASURES };

/* The reallocs in a row that made a block larger. */
struct chain {
    uint64_t steps, first_size, last_size;
};

/* Of the blocks that were freed. Live statistics know neither the short-lived nor chains. */
struct lives {
    double blocks, short_lived, sums[MEASURES];
    bool has_only_times;  /* some come from the first release's live statistics */
    bool has_generations; /* by live statistics */
    uint64_t freed_bytes, longest[MEASURES];
    uint64_t growths, moved_bytes;
    struct chain longest_chain;
};

void lives_add(struct lives *sum, const struct lives *lives);
double lives_mean(const struct lives *lives, enum measure measure);

struct ages;

/* Before the replay, and once for a kind. Only with `lists_blocks` can it list the live blocks, and
 * the latest that ended processes left. */
struct ages *ages_create(struct model *model, enum exp_kind kind, bool lists_blocks);
void ages_destroy(struct ages *ages);

/* Is told of each event of the kind, and of when its block was allocated. */
typedef void life_listener(void *context, const struct model_event *event, uint64_t birth);
void ages_listen(struct ages *ages, life_listener *listener, void *context);

const struct lives *ages_of_site(const struct ages *ages, uint32_t site);
/* Whether any runtime has reported its collections. */
bool ages_have_generations(const struct ages *ages);
void ages_each_live_block(const struct ages *ages, block_visitor *visit, void *context);
/* Those that ended processes have left. */
void ages_each_leak(const struct ages *ages, block_visitor *visit, void *context);
