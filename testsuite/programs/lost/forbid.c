/* Runs a command where a system call is forbidden, as some containers do.
 * Usage: forbid ptrace|process_vm_readv fail|kill COMMAND... */
#include "testsuite/scenarios/seccomp.h"

int main(int argc, char **argv)
{
    CHECK(argc > 3);
    unsigned call = strcmp(argv[1], "ptrace") == 0 ? SYS_ptrace : SYS_process_vm_readv;
    unsigned action =
        strcmp(argv[2], "kill") == 0 ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM;
    struct sock_filter steps[] = {LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
                                  VERDICT(action), VERDICT(SECCOMP_RET_ALLOW)};
    confine(steps, sizeof steps);
    execvp(argv[3], argv + 3);
    return 1;
}
