#pragma once

#include <stdbool.h>

bool erlang_is_here(void);

/* Before `main`, whose arguments it may replace. Returns NULL, or why there will be no Erlang
 * frames. */
const char *erlang_prepare(int *count, char ***arguments);
