// what: after one failed exec, the program replaces itself with execve and an environment of one
// variable
// exit: 0
// expect: mark_before_exec allocs=100 bytes=6000 leaked_blocks=10 leaked_bytes=600
// expect: mark_after_exec allocs=50 bytes=4500 leaked_blocks=5 leaked_bytes=450
// stack: mark_before_exec main
// stack: mark_after_exec main

/* Blocks live at a successful exec were never freed, so they count as leaked. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenario.h"

NOINLINE void mark_before_exec(int leak)
{
    void *p = malloc(60);
    KEEP(p);
    if (!leak)
        free(p);
    BARRIER();
}
NOINLINE void mark_after_exec(int leak)
{
    void *p = malloc(90);
    KEEP(p);
    if (!leak)
        free(p);
    BARRIER();
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        const char *kept = getenv("CASE_KEPT");
        CHECK(!strcmp(argv[1], "again") && kept && !strcmp(kept, "1") && !getenv("CASE_DROPPED"));
        for (int i = 0; i < 50; i++)
            mark_after_exec(i % 10 == 0);
        puts("ok");
        return 0;
    }
    static char self[4096];
    char *args[] = {self, "again", NULL}, *env[] = {"CASE_KEPT=1", NULL};
    CHECK(readlink("/proc/self/exe", self, sizeof self - 1) > 0 && !setenv("CASE_DROPPED", "1", 1));
    for (int i = 0; i < 50; i++)
        mark_before_exec(i % 10 == 0);
    CHECK(execve("/dev/null/missing", args, env) == -1 && errno == ENOTDIR);
    for (int i = 0; i < 50; i++)
        mark_before_exec(i % 10 == 0);
    execve(self, args, env);
    return 1;
}
