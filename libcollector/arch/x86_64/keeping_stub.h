/* The hook of a patched entry. A compiler that has seen a function's code lets callers keep values
 * in whatever registers that code leaves alone (-fipa-ra), so the stub gives all of them back. */
#pragma once

#include "libcollector/arch/x86_64/registers.h"

#include <cpuid.h>

/* The stub's frame. Whoever serves the call changes `result` only if the function has one. */
struct arch_kept_call {
    uintptr_t arguments[6];
    uintptr_t scratch[2];
    uintptr_t result;
    const void *tag; /* see arch_fill_cell */
    struct hook_frame frame;
};

#define KEEPING_EACH(registers, operation) ".irp r, " registers "\n" operation " %\\r\n.endr\n"

/* SSE, AVX, AVX-512 and APX: what our code and libc's string functions may change. */
#define KEEPING_PARTS "mov $0x800e6, %eax; xor %edx, %edx\n"
#define KEEPING_ROOM "sub $2688, %rsp; and $-64, %rsp\n"
#define KEEPING_XSAVE(instruction)                                                       \
    KEEPING_ROOM                                                                         \
    ".irp at, 0, 1, 2, 3, 4, 5, 6, 7\n movq $0, 512+8*\\at(%rsp)\n.endr\n" KEEPING_PARTS \
        instruction " (%rsp)\n"

#define KEEPING_STUB(name, serve, save, restore)                                       \
    __attribute__((visibility("hidden"))) void name(void);                             \
    __asm__(".pushsection .text\n.p2align 4\n.type " #name ", @function\n" #name ":\n" \
            ".cfi_startproc\n endbr64\n"                                               \
            "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16\n"               \
            "mov %rsp, %rbp; .cfi_def_cfa_register %rbp\n"                             \
            "lea -8(%rsp), %rsp\n" KEEPING_EACH(                                       \
                "rax, r11, r10, r9, r8, rcx, rdx, rsi, rdi",                           \
                "push") "mov %rsp, %rdi\n" save "call " #serve "\n" restore            \
                        "lea -80(%rbp), %rsp\n" KEEPING_EACH(                          \
                            "rdi, rsi, rdx, rcx, r8, r9, r10, r11, rax",               \
                            "pop") "leave; .cfi_def_cfa %rsp, 8; .cfi_restore %rbp\n"  \
                                   "ret\n.cfi_endproc\n.size " #name ", . - " #name    \
                                   "\n.popsection\n")

/* Defines stubs that call `serve` with a struct arch_kept_call. `plain_stub` leaves out the vector
 * registers, which are slow to save, for a function whose callers expect them to change. */
#define DEFINE_KEEPING_STUBS(serve)                                                               \
    KEEPING_STUB(plain_stub, serve, "and $-16, %rsp\n", "");                                      \
    KEEPING_STUB(fxsave_stub, serve, KEEPING_ROOM "fxsave64 (%rsp)\n", "fxrstor64 (%rsp)\n");     \
    KEEPING_STUB(xsave_stub, serve, KEEPING_XSAVE("xsave64"), KEEPING_PARTS "xrstor64 (%rsp)\n"); \
    KEEPING_STUB(xsavec_stub, serve, KEEPING_XSAVE("xsavec64"), KEEPING_PARTS "xrstor64 (%rsp)\n")

/* The one of them that keeps all of this processor's registers. Slow. */
#define ARCH_KEEPING_STUB() arch_choose_stub(fxsave_stub, xsave_stub, xsavec_stub)

typedef void arch_stub(void);

static inline arch_stub *arch_choose_stub(arch_stub *oldest, arch_stub *wide, arch_stub *compact)
{
    enum { SAVE_LEAF = 0xd };
    unsigned a = 0, b = 0, c = 0, d = 0;
    if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE))
        return oldest;
    return __get_cpuid_count(SAVE_LEAF, 1, &a, &b, &c, &d) && (a & bit_XSAVEC) ? compact : wide;
}
