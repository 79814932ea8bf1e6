#pragma once

#include <stdbool.h>

/* Whether some system call might kill this process, or one that it starts. Hook-safe. */
bool seccomp_can_kill(void);
