// what: a linked library allocates in its constructor before main; its destructor and atexit
// handlers free afterwards
// build: -L. -lctor_dtor_lib -Wl,-rpath,$ORIGIN
// lib: yes
// exit: 0
// expect: mark_lib_ctor allocs=30 bytes=3000 leaked_blocks=10 leaked_bytes=1000
// expect: mark_lib_dtor allocs=5 bytes=350 leaked_blocks=5 leaked_bytes=350
// expect: mark_exe_ctor allocs=20 bytes=1000 leaked_blocks=0 leaked_bytes=0
// expect: mark_at_exit allocs=3 bytes=99 leaked_blocks=3 leaked_bytes=99
// stack: mark_lib_ctor lib_start
// stack: mark_lib_dtor lib_stop
// stack: mark_at_exit exe_at_exit

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "scenario.h"

#ifdef LIB
static void *blocks[30];

NOINLINE void *mark_lib_ctor(void)
{
    void *p = malloc(100);
    KEEP(p);
    return p;
}
NOINLINE void mark_lib_dtor(void)
{
    void *p = malloc(70);
    KEEP(p);
}
int lib_ready(void)
{
    return blocks[29] != NULL;
}

static void lib_at_exit(void)
{
    for (int i = 0; i < 10; i++)
        free(blocks[i]);
}
__attribute__((constructor)) NOINLINE void lib_start(void)
{
    for (int i = 0; i < 30; i++)
        blocks[i] = mark_lib_ctor();
    CHECK(!atexit(lib_at_exit));
}
__attribute__((destructor)) NOINLINE void lib_stop(void)
{
    for (int i = 10; i < 20; i++)
        free(blocks[i]);
    for (int i = 0; i < 5; i++)
        mark_lib_dtor();
    CHECK(write(1, "library stopped\n", 16) == 16);
}
#else
int lib_ready(void);
static void *blocks[20];

NOINLINE void *mark_exe_ctor(void)
{
    void *p = malloc(50);
    KEEP(p);
    return p;
}
NOINLINE void mark_at_exit(void)
{
    void *p = malloc(33);
    KEEP(p);
}

NOINLINE void exe_at_exit(void)
{
    for (int i = 0; i < 10; i++)
        free(blocks[i]);
    for (int i = 0; i < 3; i++)
        mark_at_exit();
    BARRIER();
}
__attribute__((constructor)) static void exe_start(void)
{
    for (int i = 0; i < 20; i++)
        blocks[i] = mark_exe_ctor();
}
__attribute__((destructor)) static void exe_stop(void)
{
    for (int i = 10; i < 20; i++)
        free(blocks[i]);
}

int main(void)
{
    CHECK(lib_ready() && !atexit(exe_at_exit));
    puts("ok");
    fflush(stdout);
    return 0;
}
#endif
