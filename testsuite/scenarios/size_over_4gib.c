// what: untouched blocks larger than 4 GiB, whose sizes do not fit in 32 bits
// exit: 0
// expect: mark_huge_malloc allocs=1 bytes=4294967419 leaked_blocks=1 leaked_bytes=4294967419
// expect: mark_huge_calloc allocs=1 bytes=4295032832 leaked_blocks=0 leaked_bytes=0
// expect: mark_huge_realloc allocs=1 bytes=5368709120 leaked_blocks=0 leaked_bytes=0
// stack: mark_huge_malloc main

/* Needs a kernel that grants a 5 GiB mapping; only a few pages are ever touched. */

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "scenario.h"

NOINLINE char *mark_huge_malloc(void)
{
    char *p = malloc((4ul << 30) + 123);
    KEEP(p);
    return p;
}
NOINLINE char *mark_huge_calloc(void)
{
    char *p = calloc(65537, 65536);
    KEEP(p);
    return p;
}
NOINLINE char *mark_huge_realloc(char *p)
{
    p = realloc(p, 5ul << 30);
    KEEP(p);
    return p;
}

int main(void)
{
    char *p = mark_huge_calloc();
    CHECK(p && p[4ul << 30] == 0);
    free(p);
    CHECK((p = malloc(16)));
    p[0] = 3;
    CHECK((p = mark_huge_realloc(p)) && p[0] == 3);
    free(p);
    CHECK(mark_huge_malloc());
    puts("ok");
    return 0;
}
