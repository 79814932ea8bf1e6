// what: callbacks are reached through generated code and through assembly with no unwind info and
// arbitrary data in rbp
// exit: 0
// warn: cut
// expect: mark_via_jit allocs=200 bytes=11200 leaked_blocks=2 leaked_bytes=112
// expect: mark_via_asm allocs=200 bytes=20800 leaked_blocks=2 leaked_bytes=208
// expect: mark_ordinary allocs=200 bytes=1600 leaked_blocks=0 leaked_bytes=0
// stack: mark_via_jit jit_callback
// stack: mark_via_asm asm_callback
// stack: mark_ordinary main

/* Nothing is asked of the frames beyond the trampolines, except that looking at them does no harm.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "scenario.h"

typedef void trampoline(int arg, void (*callback)(int), unsigned long junk);

static const unsigned char code[] = {
    0x55,                   /* push %rbp */
    0x52, 0x52,             /* push %rdx, twice */
    0x48, 0x89, 0xd5,       /* mov %rdx, %rbp */
    0xff, 0xd6,             /* call *%rsi */
    0x48, 0x83, 0xc4, 0x10, /* add $16, %rsp */
    0x5d,                   /* pop %rbp */
    0xc3,                   /* ret */
};

trampoline bare_call;
__asm__(".pushsection .text.bare, \"ax\"\n"
        ".type bare_call, @function\n"
        "bare_call:\n"
        "  push %rbp; push %rdx; push %rdx; mov %rdx, %rbp\n"
        "  call *%rsi\n"
        "  add $16, %rsp; pop %rbp; ret\n"
        ".size bare_call, . - bare_call\n"
        ".popsection\n");

NOINLINE void mark_via_jit(int leak)
{
    void *p = malloc(56);
    KEEP(p);
    if (!leak)
        free(p);
    BARRIER();
}
NOINLINE void mark_via_asm(int leak)
{
    void *p = malloc(104);
    KEEP(p);
    if (!leak)
        free(p);
    BARRIER();
}
NOINLINE void mark_ordinary(void)
{
    void *p = malloc(8);
    KEEP(p);
    free(p);
    BARRIER();
}
NOINLINE void jit_callback(int i)
{
    mark_via_jit(i % 100 == 0);
    BARRIER();
}
NOINLINE void asm_callback(int i)
{
    mark_via_asm(i % 100 == 0);
    BARRIER();
}

int main(void)
{
    char *map = mmap(NULL, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(map != MAP_FAILED && !mprotect(map, 4096, PROT_READ | PROT_WRITE));
    char *entry = memcpy(map + 64, code, sizeof code);
    CHECK(!mprotect(map, 4096, PROT_READ | PROT_EXEC));
    const unsigned long junk[] = {0, 42, 0xdeadbeefdeadbeef,
                                  (unsigned long)map + 4096 /* unreadable */};
    for (int i = 0; i < 200; i++) {
        ((trampoline *)entry)(i, jit_callback, junk[i % 4]);
        bare_call(i, asm_callback, junk[i % 4]);
        mark_ordinary();
    }
    puts("ok");
    return 0;
}
