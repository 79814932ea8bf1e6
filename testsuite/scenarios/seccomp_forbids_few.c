// what: a seccomp filter kills for calls that the profiler can do without, one by its argument;
// then the program forks and runs another
// warn: inherits a seccomp filter
// exit: 0
// expect: mark_confined allocs=200000 bytes=6400000 leaked_blocks=1 leaked_bytes=32
// stack: mark_confined main

#include "seccomp.h"

MARK(mark_confined, 32)

int main(void)
{
    struct sock_filter steps[] = {
        LOAD(nr),
        ON_CALL(truncate, SECCOMP_RET_KILL_PROCESS),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_remap_file_pages, 0, 3),
        LOAD(args[2]),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
        VERDICT(SECCOMP_RET_KILL_PROCESS),
        VERDICT(SECCOMP_RET_ALLOW),
    };
    confine(steps, sizeof steps);
    mark_confined(200000);
    IN_CHILD(execl("/bin/echo", "echo", "ok", (char *)NULL));
    CHECK(system("echo again") == 0);
    return 0;
}
