// what: a program built with AddressSanitizer, which wants its library to be the first
// build: -fsanitize=address
// exit: 0
// expect: mark allocs=200 bytes=4400 leaked_blocks=0 leaked_bytes=0
// stack: mark main

#include "scenario.h"

NOINLINE void mark(void)
{
    for (int i = 0; i < 100; i++) {
        char *block = malloc(40), *copy = strdup("abc");
        KEEP(block);
        KEEP(copy);
        free(block);
        free(copy);
    }
    BARRIER();
}

int main(void)
{
    mark();
    puts("ok");
    return 0;
}
