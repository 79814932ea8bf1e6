/* Allocators whose entries are hard or impossible to patch. ENTRY is the start of own_malloc, which
 * goes on to `take`. A trap after each instruction shows whether stacks unwind from anywhere. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

static char arena[1 << 16];
static size_t used;
int calls;

void *take(size_t size)
{
    used += size;
    return arena + used - size;
}

void *(*taker)(size_t) = take;

void *own_malloc(size_t size);
void own_free(void *block);

#ifndef ENTRY
#define ENTRY "jmp onward"
#endif

#define FUNCTION(name, code)                                                       \
    ".globl " name "\n.type " name ", @function\n" name ":\n.cfi_startproc\n" code \
    "\n.cfi_endproc\n.size " name ", . - " name "\n"

__asm__(".text\n.p2align 4\n" FUNCTION("own_malloc", ENTRY)
            FUNCTION("neighbour",
                     "onward: jmp take") ".p2align 4\n" FUNCTION("own_free", "ret") ".p2align 4\n");

static void *volatile kept;
static volatile int steps;

/* It stops stepping in the profiler, which blocks the signal at times. */
__attribute__((noinline)) static void on_step(int number, siginfo_t *details, void *context)
{
    (void)number, (void)details;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    extern char __executable_start[];
    if (labs(registers[REG_RIP] - (greg_t)__executable_start) > 1L << 31)
        registers[REG_EFL] &= ~0x100;
    kept = malloc(7);
    steps++;
}

__attribute__((noinline)) static void use_own(int is_stepping)
{
    for (int i = 0; i < 10; i++) {
        if (is_stepping)
            __asm__ volatile("pushf; orl $0x100, (%rsp); popf");
        kept = own_malloc(100);
        if (i % 2)
            own_free(kept);
    }
}

int main(int argc, char **argv)
{
    (void)argv;
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    use_own(argc > 1);
    printf("%zu %d\n", used, calls);
    return 0;
}
