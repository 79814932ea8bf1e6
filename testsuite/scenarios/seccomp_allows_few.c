// what: a seccomp filter punishes all but the three system calls that the program makes
// variant: kill -DPUNISH=SECCOMP_RET_KILL_PROCESS
// variant: prctl -DPUNISH=SECCOMP_RET_KILL_PROCESS -DBY_PRCTL
// variant: trap -DPUNISH=SECCOMP_RET_TRAP
// variant: errno -DPUNISH=SECCOMP_RET_ERRNO|ENOSYS
// lossy: mark_confined
// exit: 0
// expect: mark_free allocs=10 bytes=240 leaked_blocks=1 leaked_bytes=24
// expect: mark_confined allocs=200000 bytes=6400000 leaked_blocks=1 leaked_bytes=32

#include "seccomp.h"

#ifndef PUNISH
#define PUNISH SECCOMP_RET_KILL_PROCESS
#endif

MARK(mark_free, 24)
MARK(mark_confined, 32)

int main(void)
{
    struct sock_filter steps[] = {
        LOAD(nr),
        ON_CALL(brk, SECCOMP_RET_ALLOW),
        ON_CALL(write, SECCOMP_RET_ALLOW),
        ON_CALL(exit_group, SECCOMP_RET_ALLOW),
        VERDICT(PUNISH),
    };
    mark_free(10);
    confine(steps, sizeof steps);
    mark_confined(200000);
    CHECK(write(1, "ok\n", 3) == 3);
    return 0;
}
