#include "libcollector/follow/launch.h"

#include "experiments/format/layout.h"
#include "experiments/write/syscall.h"
#include "experiments/write/xml.h"
#include "libcollector/bind/symbols.h"
#include "libcollector/core/events.h"
#include "libcollector/core/lanes.h"
#include "libcollector/core/memory.h"
#include "libcollector/core/modules.h"
#include "libcollector/core/perf_map.h"
#include "libcollector/core/process.h"
#include "libcollector/follow/environment.h"
#include "libcollector/follow/exit.h"
#include "libcollector/follow/privileges.h"
#include "libcollector/follow/program_probe.h"
#include "libcollector/follow/release.h"
#include "libcollector/follow/seccomp.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <string.h>
#include <unistd.h>

/* What a vfork child maps stays behind in its parent, so the stack is used where it is safe. */
enum { LARGEST_ON_STACK = 4096, LARGEST_ON_BORROWED_STACK = 32768, LONGEST_PROBED_PATH = 1024 };

static __attribute__((noinline)) enum program_kind kind_of(const struct launch *launch)
{
    char found[LONGEST_PROBED_PATH];
    if (!launch->searches_path)
        return program_probe(launch->directory, launch->path);
    return program_find(launch->path, environment_value(environ, "PATH"), found, sizeof found)
               ? program_probe(AT_FDCWD, found)
               : PROGRAM_TRACEABLE;
}

/* By the real user, which is the one that counts for a program that keeps LD_PRELOAD. */
static __attribute__((noinline)) bool is_in_reach(const char *start, size_t length,
                                                  const char *rest, int rights)
{
    char path[LONGEST_PROBED_PATH];
    struct exp_text text = exp_text_in(path, sizeof path);
    exp_text_add_bytes(&text, start, length);
    exp_text_add(&text, rest);
    return text.overflowed || EXP_SYSCALL(faccessat, AT_FDCWD, path, rights) == 0;
}

/* After chroot or a change of user the loader would complain, or the collector find nothing. */
static bool collector_is_in_reach(void)
{
    const char *top = process.passed_top;
    return is_in_reach(process.preload, strcspn(process.preload, ": "), "", R_OK) &&
           is_in_reach(top, strlen(top), "/" EXP_TREE_FILE, W_OK) &&
           EXP_SYSCALL(faccessat, AT_FDCWD, top, W_OK | X_OK) == 0;
}

static const char *obstacle_to_tracing(const struct launch *launch)
{
    if (launch->replaces_process && release_holds_doors())
        return "was not traced: it replaced the attached process, which was its only way to the "
               "experiment; attach again";
    if (seccomp_can_kill())
        return "was not traced: it inherits a seccomp filter that might kill it for the profiler's "
               "system calls";
    privileges_prepare_for_offspring(EXP_NEED_EXEC);
    if (!collector_is_in_reach())
        return "was not traced: its user or root directory cannot reach the collector or the "
               "experiment; keep both in folders that it can enter";
    return NULL;
}

static bool is_runnable(const struct launch *launch)
{
    if (launch->searches_path || !*launch->path)
        return true;
    /* EPERM comes from a filter, and says nothing of the file. */
    long result = EXP_SYSCALL(faccessat, launch->directory, launch->path, X_OK);
    return result == 0 || result == -EPERM;
}

/* Returns whether the program is to get our variables. */
static bool check_traceable(const struct launch *launch)
{
    const char *name = *launch->path ? launch->path : "a program that was run";
    if (release_is_near())
        return false;
    const char *obstacle = obstacle_to_tracing(launch);
    if (obstacle) {
        if (is_runnable(launch))
            events_warn_about("untraced", name, obstacle);
        return false;
    }
    enum program_kind kind = kind_of(launch);
    if (kind != PROGRAM_TRACEABLE)
        events_warn_about("untraced", name, program_kind_explanation(kind));
    /* Only the collector would take the variables away again once the attachment is over. */
    return process.attachment ? kind == PROGRAM_TRACEABLE : !program_kind_rejects_preload(kind);
}

bool launch_check_shell(void)
{
    return check_traceable(&(struct launch){.directory = AT_FDCWD, .path = _PATH_BSHELL});
}

static int replace_process(const struct launch *launch, char *const *variables)
{
    struct exp_control *control = process.writer.control;
    uint32_t end = control->end;
    uint64_t end_time = control->end_time;
    modules_stop();
    lanes_flush_names();
    perf_map_read();
    /* A shell tries each folder of its PATH in turn. */
    if (is_runnable(launch))
        exit_log_end("exec_start");
    control->end_time = process_now();
    __atomic_store_n(&control->end, EXP_END_EXEC, __ATOMIC_RELEASE);
    int result = launch->start(launch, variables);
    int saved_errno = errno;
    __atomic_store_n(&control->end, end, __ATOMIC_RELEASE);
    control->end_time = end_time;
    modules_start();
    errno = saved_errno;
    return result;
}

int launch_run(const struct launch *launch)
{
    process_ensure_started();
    if (!process.tree || !launch->path || (symbols_came_late() && !process_is_in_run()))
        return launch->start(launch, launch->variables);
    bool traced = check_traceable(launch);
    bool borrowed = process_is_borrowed();
    size_t size = environment_size(launch->variables);
    /* A patched execve also runs in the child of posix_spawn, on a stack of that size. */
    size_t borrowed_room = LARGEST_ON_BORROWED_STACK / (symbols_came_late() ? 2 : 1);
    bool on_stack = size <= (borrowed ? borrowed_room : LARGEST_ON_STACK);
    void *room = on_stack ? alloca(size) : memory_map(size);
    char *const *variables =
        room ? environment_rewrite(launch->variables, traced, room) : launch->variables;
    int result = launch->replaces_process && !borrowed && process_has_files()
                     ? replace_process(launch, variables)
                     : launch->start(launch, variables);
    if (room && !on_stack)
        memory_unmap(room, size);
    return result;
}
