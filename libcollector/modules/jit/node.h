#pragma once

#include <stdbool.h>

bool node_is_here(void);

/* Before `main`. Returns NULL, or why there will be no JavaScript frames. */
const char *node_prepare(char *const *arguments);
