/* What a process under `--live -H off` leaves instead of packets. */
#pragma once

#include "analyzer/model/model.h"
#include "experiments/read/statistics.h"

/* That these are live statistics, and what they lack. */
void live_statistics_warn(struct model *model, const struct exp_statistics *live);

/* Adds its figures to the sites, once, when the replay leaves it. Does nothing for any other. */
void live_statistics_add(struct model *model, uint32_t process, struct exp_process *source);
