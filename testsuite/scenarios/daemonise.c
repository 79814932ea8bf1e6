// what: double fork, setsid, chdir to /, close every fd and reopen 0-2, then allocate in the daemon
// racy: yes
// exit: 0
// expect: mark_launcher allocs=10 bytes=400 leaked_blocks=10 leaked_bytes=400
// expect: mark_daemon allocs=5000 bytes=600000 leaked_blocks=50 leaked_bytes=6000
// stack: mark_daemon daemon_main main

/* The first process stays as a subreaper only so that the run ends after the daemon does. */

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

NOINLINE void mark_launcher(void)
{
    void *p = malloc(40);
    KEEP(p);
}
NOINLINE void mark_daemon(int leak)
{
    void *p = malloc(120);
    KEEP(p);
    if (!leak)
        free(p);
    BARRIER();
}

NOINLINE void daemon_main(void)
{
    umask(0);
    CHECK(!chdir("/"));
    closefrom(0);
    mark_daemon(1);
    CHECK(open("/dev/null", O_RDWR) == 0 && dup(0) == 1 && dup(0) == 2);
    for (int i = 1; i < 5000; i++)
        mark_daemon(i % 100 == 0);
    BARRIER();
}

int main(void)
{
    CHECK(!prctl(PR_SET_CHILD_SUBREAPER, 1));
    for (int i = 0; i < 10; i++)
        mark_launcher();
    pid_t pid = fork();
    CHECK(pid >= 0);
    if (!pid) {
        CHECK(setsid() > 0 && (pid = fork()) >= 0);
        if (pid)
            _exit(0);
        daemon_main();
        exit(0);
    }
    for (int i = 0; i < 2; i++) {
        int status;
        CHECK(wait(&status) > 0 && status == 0);
    }
    puts("ok");
    return 0;
}
