// what: children made without fork's handlers: by _Fork, clone, raw system calls, and forkpty
// inside libc
// variant: _Fork -DMAKE_CHILD=_Fork()
// variant: sys_fork -DMAKE_CHILD=syscall(SYS_fork)
// variant: sys_clone -DMAKE_CHILD=syscall(SYS_clone,SIGCHLD,0,0,0,0)
// variant: clone -DMAKE_CHILD=clone(child_main,stack+65536,SIGCHLD,NULL)
// variant: forkpty -DMAKE_CHILD=forkpty(&terminal,NULL,NULL,NULL)
// racy: yes
// exit: 0
// expect: mark_parent allocs=15000 bytes=1500000 leaked_blocks=5 leaked_bytes=500
// expect: mark_child allocs=15000 bytes=720000 leaked_blocks=5 leaked_bytes=240
// expect: mark_inherited allocs=1 bytes=900 leaked_blocks=1 leaked_bytes=900
// stack: mark_child child_main

#include <pty.h>
#include <sched.h>
#include <sys/syscall.h>

#include "scenario.h"

#ifndef MAKE_CHILD
#define MAKE_CHILD fork()
#endif

_Alignas(16) char stack[65536];
int terminal;
static void *inherited;

MARK(mark_parent, 100)
MARK(mark_child, 48)

NOINLINE void *mark_inherited(void)
{
    void *block = malloc(900);
    KEEP(block);
    return block;
}

NOINLINE int child_main(void *argument)
{
    free(inherited);
    mark_child(3000);
    return argument != NULL;
}

int main(void)
{
    inherited = mark_inherited();
    for (int i = 0; i < 5; i++) {
        pid_t child = MAKE_CHILD;
        if (child == 0)
            _exit(child_main(NULL));
        mark_parent(3000);
        await_success(child);
    }
    puts("ok");
    return 0;
}
