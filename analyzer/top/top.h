/* Follows an experiment, and shows it on the terminal. */
#pragma once

#include "analyzer/top/top_row.h"

/* Reads into fresh findings. Returns when the user quits, or the terminal hangs up. */
bool top_run(struct findings *found, const struct string_list *paths, enum order order,
             struct exp_error *error);
