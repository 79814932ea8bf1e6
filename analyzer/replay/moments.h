/* Inside the replay: an experiment's markers, and the window that the user's moments stand for. */
#pragma once

#include "analyzer/model/model.h"

/* Replaces the markers of the model's last experiment with those that are in its logs now. */
void moments_read_markers(struct model *model, const struct experiment *experiment,
                          uint64_t start_time);
/* Sets the window of the model's last experiment. For `peak` it replays the experiment first. */
bool moments_find_window(struct model *model, struct exp_error *error);
