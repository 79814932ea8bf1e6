// what: longjmp abandons deep stacks, whose return addresses stay in memory below the next,
// different ones
// exit: 0
// expect: mark_under_left allocs=400 bytes=8800 leaked_blocks=200 leaked_bytes=4400
// expect: mark_under_right allocs=400 bytes=18400 leaked_blocks=200 leaked_bytes=9200
// expect: mark_shallow allocs=800 bytes=8000 leaked_blocks=400 leaked_bytes=4000
// stack: mark_under_left sink left main
// stack: mark_under_right sink right main
// stack: mark_shallow main
// expect: left allocs=400
// expect: right allocs=400
// expect: sink allocs=800

#include <setjmp.h>

#include "scenario.h"

static jmp_buf top;
static volatile int round_number;

MARK(mark_under_left, 22)
MARK(mark_under_right, 46)
MARK(mark_shallow, 10)

NOINLINE void sink(int depth, void (*mark)(int))
{
    if (depth == 0) {
        mark(2);
        longjmp(top, 1);
    }
    if (depth > 0)
        sink(depth - 1, mark);
    BARRIER();
}

NOINLINE void left(int depth)
{
    sink(depth, mark_under_left);
    BARRIER();
}

NOINLINE void right(int depth)
{
    sink(depth, mark_under_right);
    BARRIER();
}

int main(void)
{
    for (round_number = 0; round_number < 400; round_number++) {
        if (setjmp(top))
            mark_shallow(2);
        else
            (round_number % 2 ? left : right)(round_number / 2 % 13);
    }
    puts("ok");
    return 0;
}
