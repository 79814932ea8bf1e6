// what: coroutines switch stacks in assembly; each stack ends at an unreadable page, and its
// outermost return address is junk
// exit: 0
// warn: cut
// expect: mark_in_coroutine allocs=2000 bytes=108000 leaked_blocks=1000 leaked_bytes=54000
// expect: mark_in_scheduler allocs=2000 bytes=28000 leaked_blocks=1000 leaked_bytes=14000
// stack: mark_in_coroutine coroutine
// stack: mark_in_scheduler main

#include <sys/mman.h>

#include "scenario.h"

enum { STACK = 32768, GUARD = 4096 };
static void *scheduler_sp, *coroutine_sp;

void switch_stack(void **save, void *load);
__asm__(".pushsection .text\n"
        "switch_stack:\n"
        "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "  mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "  ret\n"
        ".popsection\n");

MARK(mark_in_coroutine, 54)
MARK(mark_in_scheduler, 14)

NOINLINE void coroutine(void)
{
    for (;;) {
        mark_in_coroutine(2);
        switch_stack(&coroutine_sp, scheduler_sp);
    }
}

/* Its unwind rule, applied at the top of a coroutine's stack, points into the guard page. */
NOINLINE void *wide_frame(void)
{
    char padding[2048];
    KEEP(padding);
    void *inside;
    __asm__ volatile("lea 0(%%rip), %0" : "=r"(inside));
    KEEP(padding);
    return inside;
}

int main(void)
{
    void *junk[] = {NULL, (void *)42, (void *)0xdeadbeefdeadbeef, wide_frame()};
    for (int round = 0; round < 20; round++) {
        char *map = mmap(NULL, STACK + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(map != MAP_FAILED && !mprotect(map + GUARD, STACK, PROT_READ | PROT_WRITE));
        void **top = (void **)(map + GUARD + STACK);
        top[-1] = junk[round % 4];
        top[-2] = (void *)coroutine;
        top[-3] = top + 8; /* rbp */
        coroutine_sp = top - 8;
        for (int i = 0; i < 50; i++) {
            switch_stack(&scheduler_sp, coroutine_sp);
            mark_in_scheduler(2);
        }
        CHECK(!munmap(map, STACK + 2 * GUARD));
    }
    puts("ok");
    return 0;
}
