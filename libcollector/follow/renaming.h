/* Wrappers of the calls that name a thread. */
#pragma once

/* Stand in for libc's `prctl` and `syscall` where the option is PR_SET_NAME. */
int rename_by_prctl(int option, const char *name, long c, long d, long e);
long rename_by_system_call(long call, long option, const char *name, long c, long d, long e);
