/* mlockall, as it would go without the profiler: our mappings neither count nor stay locked. */
#pragma once

/* Stands in for libc's `syscall`. */
long lock_all_by_system_call(long call, int flags);
