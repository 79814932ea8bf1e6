/* Once the program confines itself, the profiler leaves out the system calls that might be
 * punished, and records for as long as it can without them. Hook-safe. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>

void seccomp_before_filter(const struct sock_fprog *filter);
void seccomp_before_strict_mode(void);

/* Whether some system call might kill this process, or one that it starts. */
bool seccomp_can_kill(void);
