/* Inside the replay: an experiment's markers, and the times that the user's moments stand for. */
#pragma once

#include "analyzer/model/model.h"

/* Replaces the markers of the model's last experiment with those that are in its logs now. */
void moments_read_markers(struct model *model, const struct experiment *experiment,
                          uint64_t start_time);
/* A marker, a time, or `now`, which is EXP_TIME_NEVER. */
bool moment_find(const struct model_experiment *experiment, const char *name, uint64_t *time,
                 struct exp_error *error);
