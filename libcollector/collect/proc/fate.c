#include "libcollector/collect/proc/fate.h"

#include "experiments/base/proc_path.h"
#include "experiments/write/author.h"
#include "libcollector/collect/proc/status.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* PIDFD_GET_INFO, which has the status from Linux 6.15 on. */
struct pidfd_facts {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t wait_status;
};
#define GET_FACTS _IOWR(0xff, 11, struct pidfd_facts)
#define FACT_EXIT (UINT64_C(1) << 3)

static bool is_listed(const struct exp_author *author)
{
    return author->birth && proc_stat_field(author->pid, STAT_BIRTH) == author->birth &&
           author->pid_namespace == exp_namespace_at("/proc/self/ns/pid");
}

int fate_watch(const struct exp_author *author)
{
    return is_listed(author) ? (int)syscall(SYS_pidfd_open, author->pid, 0) : -1;
}

bool fate_is_open(const struct exp_author *author)
{
    return is_listed(author) && proc_status(author->pid).is_alive;
}

/* /proc shows 0 for a process that goes on, and for one that we may not inspect. */
static int listed_status(const struct exp_author *author)
{
    uint32_t pid = author->pid;
    if (proc_stat_field(pid, STAT_MAPPED) || !exp_namespace_at(proc_path(pid, "ns/pid").text))
        return -1;
    int status = (int)proc_stat_field(pid, STAT_WAIT_STATUS);
    return is_listed(author) ? status : -1;
}

/* /proc knows until the parent has waited for it, and the descriptor from then on. */
int fate_status(const struct exp_author *author, int watch)
{
    int status = listed_status(author);
    struct pidfd_facts facts = {.mask = FACT_EXIT};
    bool is_remembered =
        watch >= 0 && ioctl(watch, GET_FACTS, &facts) == 0 && (facts.mask & FACT_EXIT);
    return is_remembered ? facts.wait_status : status;
}
