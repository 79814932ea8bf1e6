// what: stacks pass through inlined functions, libc's callbacks, and calls that are a function's
// last instruction
// exit: 0
// expect: mark_compared allocs=10 bytes=260 leaked_blocks=1 leaked_bytes=26
// expect: mark_once allocs=10 bytes=580 leaked_blocks=1 leaked_bytes=58
// expect: mark_at_exit allocs=10 bytes=740 leaked_blocks=1 leaked_bytes=74
// stack: mark_compared inlined_twice inlined_once compare main
// stack: mark_once run_once main
// stack: mark_at_exit last_words never_returns main

#include <pthread.h>

#include "scenario.h"

MARK(mark_compared, 26)
MARK(mark_once, 58)
MARK(mark_at_exit, 74)

__attribute__((always_inline)) static inline void inlined_twice(void)
{
    mark_compared(10);
    BARRIER();
}

__attribute__((always_inline)) static inline void inlined_once(void)
{
    inlined_twice();
    BARRIER();
}

NOINLINE int compare(const void *a, const void *b)
{
    inlined_once();
    return *(const int *)a - *(const int *)b;
}

NOINLINE void run_once(void)
{
    mark_once(10);
    BARRIER();
}

NOINLINE void last_words(void)
{
    mark_at_exit(10);
    BARRIER();
}

__attribute__((noreturn)) NOINLINE void never_returns(void)
{
    exit(0);
}

int main(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int pair[] = {2, 1};
    qsort(pair, 2, sizeof *pair, compare);
    CHECK(!pthread_once(&once, run_once) && !atexit(last_words));
    puts("ok");
    never_returns();
}
