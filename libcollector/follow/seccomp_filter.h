/* Works out what a seccomp filter may do to a system call. Not reentrant. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>
#include <stdint.h>

/* Whether the call, whatever its arguments, can only run or fail. Otherwise it might kill the
 * program, raise a signal or wait for a supervisor. */
bool seccomp_filter_tolerates(const struct sock_fprog *filter, uint32_t call);
