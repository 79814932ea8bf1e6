/* Looks for the author of an experiment's files among this machine's processes, in any PID
 * namespace that /proc shows. */
#pragma once

#include "experiments/format/control.h"

/* In rising order of caution. */
enum exp_presence { EXP_GONE, EXP_UNSURE, EXP_RUNNING };

bool exp_is_of_another_boot(const struct exp_author *author);

enum exp_presence exp_search_author(const struct exp_author *author);
/* The number under which /proc lists it, which need not be its pid; 0 if there is none. */
uint32_t exp_author_in_proc(const struct exp_author *author);
