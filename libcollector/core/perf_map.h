/* Copies what the program writes to /tmp/perf-PID.map into map.xml. The process does this itself:
 * it has the right pid and /tmp, and knows which lines came before an allocation. Hook-safe. */
#pragma once

#include <stdbool.h>

/* As a recording begins. What the file holds by then is an earlier process's, unless attached. */
void perf_map_begin(void);

/* Whether the process or one that forked it has written one, so that perf_map_follow has work. */
bool perf_map_exists(void);

/* Takes in the new lines, for the price of a system call. The caller does not hold the lock. */
void perf_map_read(void);
/* The same before each allocation, since new code may have taken an old address. It skips the
 * call while allocations come too fast. */
void perf_map_follow(void);
