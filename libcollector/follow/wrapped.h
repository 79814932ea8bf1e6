/* The definitions that the core's wrappers stand in front of. */
#pragma once

#include "libcollector/bind/symbols.h"
#include "libcollector/include/patch_hooks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

// clang-format off
#define WRAPPED_FUNCTIONS(X)                                                                    \
    X(_exit) X(chroot) X(dlclose) X(dlmopen) X(dlopen) X(execve) X(execveat) X(execvpe)         \
    X(fexecve) X(mlockall) X(popen) X(prctl) X(pthread_setname_np) X(seteuid) X(setfsuid)       \
    X(setns) X(setresuid) X(setreuid) X(setuid) X(syscall) X(system) X(unshare) X(_Fork)
// clang-format on

struct wrapped_functions {
#define NEXT_MEMBER(name) __typeof__(name) *(name);
    WRAPPED_FUNCTIONS(NEXT_MEMBER)
#undef NEXT_MEMBER
};

/* Valid after process_ensure_started. */
extern __attribute__((visibility("hidden"))) struct wrapped_functions wrapped;

/* For calls that allocators make as they start, which is no time to start the collector. */
#define WRAPPED(name) \
    (wrapped.name ? wrapped.name : (__typeof__(name) *)symbols_next(#name).address)

/* All at start-up, while the list of loaded objects is still. */
void wrapped_resolve(void);
/* The wrapper for a patched entry of libc's, which from now on is reached through its cell. */
void *wrapped_hook_for(const struct exp_patch_site *site);
