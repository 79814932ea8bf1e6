#include "libcollector/collect/scan/permission.h"

#include "libcollector/collect/proc/status.h"

#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

struct trial {
    long call, first_argument;
    bool is_done, is_survived;
};

static bool survives(const struct trial *trial)
{
    if (!proc_status((uint32_t)getpid()).seccomp)
        return true;
    /* Without a signal at its end, so that the wait for the program does not reap it. */
    pid_t child = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        syscall(trial->call, trial->first_argument, 0, 0, 0, 0, 0);
        syscall(SYS_exit_group, 0);
    }
    int status;
    return child > 0 && waitpid(child, &status, __WCLONE) == child && status == 0;
}

static bool judge(struct trial *trial)
{
    if (!trial->is_done)
        trial->is_survived = survives(trial);
    trial->is_done = true;
    return trial->is_survived;
}

bool permission_to_read(void)
{
    static struct trial trial = {.call = SYS_process_vm_readv};
    return judge(&trial);
}

bool permission_to_trace(void)
{
    static struct trial trial = {.call = SYS_ptrace, .first_argument = PTRACE_SEIZE};
    return judge(&trial);
}
