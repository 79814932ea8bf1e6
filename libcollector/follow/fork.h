/* What a child does before it goes on, however it was forked. */
#pragma once

#include <stdint.h>

/* Takes a lock of libc's. */
void fork_install_handlers(void);
int fork_add_hook(void (*hook)(void));
/* They let go of the modules' files. The caller holds the process lock. */
void fork_run_hooks(void);
void fork_forget_hooks(void);

/* In a new child: which of its parent's calls of `fork` made it, or 0 for another way. */
uint32_t fork_take_number(void);

/* Stands in for libc's `syscall` where that makes a child on a copy of the caller's stack. */
long fork_by_system_call(long call, long a, long b, long c, long d, long e);

/* In a child: logs when it was forked, if that is known, which tells what it has inherited. */
void fork_log_time(void);
