// what: the program runs itself through vfork+exec, posix_spawn and system(); one vfork child fails
// to exec
// exit: 0
// expect: mark_parent allocs=5 bytes=500 leaked_blocks=5 leaked_bytes=500
// expect: mark_vfork_child allocs=10 bytes=110 leaked_blocks=10 leaked_bytes=110
// expect: mark_spawn_child allocs=10 bytes=220 leaked_blocks=10 leaked_bytes=220
// expect: mark_system_child allocs=10 bytes=330 leaked_blocks=10 leaked_bytes=330
// stack: mark_parent main
// stack: mark_system_child main

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

static char self[4096];

NOINLINE void mark_parent(void)
{
    void *p = malloc(100);
    KEEP(p);
}
NOINLINE void mark_vfork_child(void)
{
    void *p = malloc(11);
    KEEP(p);
}
NOINLINE void mark_spawn_child(void)
{
    void *p = malloc(22);
    KEEP(p);
}
NOINLINE void mark_system_child(void)
{
    void *p = malloc(33);
    KEEP(p);
}

static int exit_code(pid_t pid)
{
    int status;
    CHECK(pid > 0 && waitpid(pid, &status, 0) == pid && WIFEXITED(status));
    return WEXITSTATUS(status);
}

NOINLINE int vfork_exec(char *path)
{
    char *args[] = {path, "v", NULL};
    pid_t pid = vfork();
    if (!pid) {
        execv(path, args);
        _exit(127);
    }
    return exit_code(pid);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        for (int i = 0; i < 10; i++) {
            if (argv[1][0] == 'v')
                mark_vfork_child();
            else if (argv[1][0] == 'p')
                mark_spawn_child();
            else
                mark_system_child();
        }
        return 5;
    }
    CHECK(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    mark_parent();
    CHECK(vfork_exec(self) == 5);
    mark_parent();
    CHECK(vfork_exec("/dev/null/missing") == 127);
    mark_parent();
    pid_t pid;
    char *args[] = {self, "p", NULL};
    CHECK(!posix_spawn(&pid, self, NULL, NULL, args, environ) && exit_code(pid) == 5);
    mark_parent();
    CHECK(!setenv("CASE_SELF", self, 1));
    int status = system("\"$CASE_SELF\" s");
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 5);
    mark_parent();
    CHECK(wait(NULL) == -1 && errno == ECHILD); /* no children but its own */
    puts("ok");
    return 0;
}
