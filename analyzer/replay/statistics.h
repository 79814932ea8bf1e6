/* Inside the replay: the live statistics of a process under `--live -H off`, which stand in for its
 * packets. The model always holds what was read last. */
#pragma once

#include "analyzer/model/model.h"
#include "experiments/format/statistics.h"

struct statistics;

/* NULL for any other process, and for a hidden one; the functions below then do nothing. */
struct statistics *statistics_create(struct model *model, uint32_t process,
                                     struct exp_process *source, uint64_t start_time);
/* Takes in what has changed. */
void statistics_read(struct statistics *statistics);
/* Adds the warnings that these are live statistics, and of what they lack. */
void statistics_warn(const struct statistics *statistics);
void statistics_each_block(struct statistics *statistics, block_visitor *visit, void *context);
/* False if the selection hides the block. */
bool statistics_find_site(struct statistics *statistics, const struct exp_stats_block *block,
                          uint32_t *site);
/* For a block that is about to leak. */
void statistics_add_class(struct statistics *statistics, uint32_t site, uint64_t size,
                          enum reach reach);
/* After a last reading, what is live has leaked. Destroys them. */
void statistics_end(struct statistics *statistics);
