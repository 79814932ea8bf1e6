/* Under `--script-frames on`, all stacks with the same innermost script line are one place. */
#pragma once

#include "libcollector/modules/live/accounts.h"

/* The id of a stack that holds only that line; `stack` itself if it has none. Hook-safe. */
uint32_t script_line_of(struct account *account, uint32_t stack);
