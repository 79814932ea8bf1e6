/* A seccomp filter around `collect`, such as systemd's, may kill it for a debugger's system call.
 */
#pragma once

#include <stdbool.h>

/* Whether that call can be tried. Under a filter, a child tries it first. Not for several threads
 * at once. */
bool permission_to_read(void);
bool permission_to_trace(void);
