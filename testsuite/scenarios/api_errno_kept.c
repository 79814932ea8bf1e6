// what: errno survives 300,000 successful calls, among which the profiler must grow its files
// exit: 0
// expect: mark_checked allocs=150000 bytes=7200000 leaked_blocks=0 leaked_bytes=0

#include <malloc.h>

#include "scenario.h"

NOINLINE void mark_checked(int value)
{
    errno = value;
    void *block = malloc(48);
    KEEP(block);
    CHECK(errno == value && malloc_usable_size(block) >= 48);
    free(block);
    BARRIER();
    CHECK(errno == value);
}

int main(void)
{
    for (int i = 0; i < 150000; i++)
        mark_checked(1000 + i % 7);
    puts("ok");
    return 0;
}
