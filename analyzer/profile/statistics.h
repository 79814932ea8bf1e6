/* Inside a profile: the live statistics of processes that write no packets. The model takes them
 * in when a process ends; until then, this lends it the latest reading. */
#pragma once

#include "analyzer/profile/profile.h"
#include "experiments/read/statistics.h"

struct statistics *statistics_create(struct profile *profile);
void statistics_destroy(struct statistics *statistics);

/* `process` is its index in the model. */
void statistics_add_process(struct statistics *statistics, uint32_t process,
                            struct exp_process *source);
/* Takes in what has changed since the last call. */
void statistics_read(struct statistics *statistics);
/* Takes a last reading of it, if it was added, and takes back the loan. */
void statistics_end_process(struct statistics *statistics, uint32_t process);
/* Adds the running processes' peaks to the report's, and their warnings to the model. */
void statistics_settle(struct statistics *statistics);
/* Those of the running processes; of an ended one they are in the profile's register. */
void statistics_each_block(struct statistics *statistics, block_visitor *visit, void *context);
