#include "libcollector/collect/attach/filters.h"

#include "experiments/base/id_map.h"
#include "libcollector/follow/seccomp_filter.h"

#include <linux/seccomp.h>
#include <sys/ptrace.h>
#include <unistd.h>

#define REMEDY "; start the program under collect, or without the filter"
#define CALL(name)        \
    {                     \
        SYS_##name, #name \
    }

/* The stub's, the loader's and malloc's, and those without which the collector cannot start. */
static const struct call {
    long number;
    const char *name;
} needed[] =
    {CALL(ppoll),     CALL(rt_sigprocmask), CALL(restart_syscall), CALL(openat), CALL(read),
     CALL(pread64),   CALL(fstat),          CALL(newfstatat),      CALL(close),  CALL(mmap),
     CALL(mprotect),  CALL(munmap),         CALL(madvise),         CALL(brk),    CALL(futex),
     CALL(getrandom), CALL(getpid),         CALL(gettid),          CALL(lseek),  CALL(write),
     CALL(truncate),  CALL(ftruncate)},
  needed_for_doors[] = {CALL(socketpair), CALL(recvmsg), CALL(fcntl)};

struct check {
    struct crew *crew;
    bool *punished;
    struct proc_status own;
    struct id_map counts_seen;
    bool is_strict, is_unreadable;
};

static bool read_filters(const struct crew_thread *thread, bool *punished)
{
    static struct sock_filter steps[BPF_MAXINSNS];
    long index = 0;
    for (long length; (length = ptrace(PTRACE_SECCOMP_GET_FILTER, thread->id, index, steps)) > 0;
         index++)
        for (uint32_t call = 0; call < EXP_SYSCALL_COUNT; call++)
            punished[call] |= !seccomp_filter_tolerates(
                &(struct sock_fprog){(unsigned short)length, steps}, call);
    return index && errno == ENOENT;
}

/* Threads with as many filters have inherited the same. So have we, within one container: no filter
 * can be read there, but it has let us get this far. */
static void check_thread(void *context, uint32_t id)
{
    struct check *check = context;
    struct proc_status status = proc_status(id);
    check->is_strict |= status.seccomp == SECCOMP_MODE_STRICT;
    if (status.seccomp != SECCOMP_MODE_FILTER ||
        id_map_get(&check->counts_seen, status.filter_count) ||
        (check->own.seccomp && check->own.filter_count == status.filter_count))
        return;
    const struct crew_thread *thread = crew_hold(check->crew, (pid_t)id);
    bool is_read = thread && read_filters(thread, check->punished);
    crew_release(check->crew, 0);
    check->is_unreadable |= !is_read && proc_status(id).is_alive;
    if (is_read)
        id_map_put(&check->counts_seen, status.filter_count, true);
}

static bool check_calls(const struct call *calls, size_t count, const bool *punished,
                        struct exp_error *error)
{
    for (size_t i = 0; i < count; i++)
        if (punished[calls[i].number])
            return exp_fail(error, "its seccomp filter might kill it for calling %s" REMEDY,
                            calls[i].name);
    return true;
}

bool filters_check(struct crew *crew, bool has_doors, bool punished[EXP_SYSCALL_COUNT],
                   struct exp_error *error)
{
    struct check check = {
        .crew = crew, .punished = punished, .own = proc_status((uint32_t)getpid())};
    proc_each_number(crew->target->pid, "task", check_thread, &check);
    id_map_clear(&check.counts_seen);
    errno = crew->denial;
    if (crew->denial)
        return target_explain_denial(crew->target, error);
    if (check.is_strict)
        return exp_fail(error, "seccomp's strict mode would kill it" REMEDY);
    if (check.is_unreadable)
        return exp_fail(
            error, "it has a seccomp filter that might kill it, which only root with "
                   "CAP_SYS_ADMIN and no filter of its own can read; run collect so, on the host");
    return check_calls(needed, COUNT_OF(needed), punished, error) &&
           check_calls(needed_for_doors, has_doors ? COUNT_OF(needed_for_doors) : 0, punished,
                       error);
}
