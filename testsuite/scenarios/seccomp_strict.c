// what: seccomp's strict mode leaves the program four system calls and no time-stamp counter
// warn: stopped
// exit: 0
// expect: mark_free allocs=10 bytes=240 leaked_blocks=1 leaked_bytes=24

#include "seccomp.h"

MARK(mark_free, 24)
MARK(mark_confined, 32)

int main(void)
{
    mark_free(10);
    CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
    mark_confined(200000);
    CHECK(write(1, "ok\n", 3) == 3);
    syscall(SYS_exit, 0);
}
