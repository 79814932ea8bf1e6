/* Whether the writer of an experiment's files is still there. Shortening a file kills a process
 * that has it mapped, so EXP_GONE is given only on proof. doc/hosts.md has the rules. */
#pragma once

#include "experiments/read/process_search.h"

/* `file` is the open `tree`. */
enum exp_presence exp_collect_presence(int file);
/* `file` is the open `control` of `directory`. */
enum exp_presence exp_process_presence(const char *directory, int file);
