// what: asprintf, which allocates a scratch block and then the result inside libc
// exit: 0
// expect: mark_asprintf allocs=200 bytes=11000 leaked_blocks=4 leaked_bytes=40
// stack: mark_asprintf main

/* allocs and bytes are those of glibc 2.36 (a 100-byte scratch block, then the 10-byte result).
   Other versions may differ in those two; the leak figures hold for any. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenario.h"

NOINLINE char *mark_asprintf(int i)
{
    char *p;
    CHECK(asprintf(&p, "item-%04d", i) == 9);
    return p;
}

int main(void)
{
    for (int i = 0; i < 100; i++) {
        char *p = mark_asprintf(i);
        CHECK(!strncmp(p, "item-", 5) && atoi(p + 5) == i);
        if (i % 25)
            free(p);
    }
    puts("ok");
    return 0;
}
