/* Making a stopped thread of another process call a function. The call returns into a stub, which
 * waits a moment for the tracer. If that has died, the stub puts the thread back by itself. */
#pragma once

#include "libcollector/arch/x86_64/threads.h"

#include <stddef.h>
#include <time.h>

/* A function's return address, then what the stub reads through rbx. */
struct arch_call_frame {
    uint64_t return_address;
    uint64_t result;
    uint64_t is_done;
    struct timespec patience;
    uint64_t errno_address, errno_value; /* the first may be 0, as may the next two */
    uint64_t extended_state, legacy_state;
    uint64_t signal_mask;
    uint64_t registers[15];
    uint64_t pc, code_segment, flags, sp, stack_segment;
};

/* Entered at its start for a system call. */
#define DEFINE_CALL_STUB(name)                                                                  \
    extern __attribute__((visibility("hidden"))) const uint8_t name[], name##_end[];            \
    __asm__(                                                                                    \
        ".pushsection .rodata\n.globl " #name ", " #name "_end\n"                               \
        ".hidden " #name ", " #name "_end\n" #name ":\n"                                        \
        "syscall\n"                                                                             \
        "mov %rax, 8(%rbx); movb $1, 16(%rbx)\n"                                                \
        "xor %edi, %edi; xor %esi, %esi; lea 24(%rbx), %rdx; xor %r10d, %r10d\n"                \
        "mov $271, %eax; syscall\n" /* ppoll, which leaves a pending restart alone */           \
        "mov 40(%rbx), %rcx; jrcxz 1f; mov 48(%rbx), %eax; mov %eax, (%rcx)\n"                  \
        "1: mov 56(%rbx), %rcx; jrcxz 2f; or $-1, %eax; cdq; xrstor64 (%rcx)\n"                 \
        "2: mov 64(%rbx), %rcx; jrcxz 3f; fxrstor64 (%rcx)\n"                                   \
        "3: mov $2, %dil; lea 72(%rbx), %rsi; xor %edx, %edx; mov $8, %r10b\n"                  \
        "mov $14, %eax; syscall\n" /* rt_sigprocmask */                                         \
        "lea 80(%rbx), %rsp\n"                                                                  \
        ".irp r, r15,r14,r13,r12,rbp,rbx,r11,r10,r9,r8,rax,rcx,rdx,rsi,rdi\n pop %\\r\n.endr\n" \
        "iretq\n" #name "_end:\n.popsection\n")
_Static_assert(offsetof(struct arch_call_frame, registers) == 80, "as the stub has it");

enum { ARCH_STUB_RETURN = 2, ARCH_STATE_ALIGNMENT = 64 };
#define ARCH_LEGACY_VECTOR_REGISTERS NT_PRFPREG

/* Where a frame goes that ends below `top`. */
static inline uint64_t arch_call_frame_below(uint64_t top)
{
    return ((top - sizeof(struct arch_call_frame)) & -UINT64_C(16)) - sizeof(uint64_t);
}

/* The stub bypasses the kernel, so it restarts an interrupted system call as that would. */
static inline void arch_frame_keep(struct arch_call_frame *frame, arch_thread_state state)
{
    if (arch_state_is_interrupted(&state)) {
        state.rax =
            (int64_t)state.rax == -ARCH_RESTART_BY_BLOCK ? SYS_restart_syscall : state.orig_rax;
        state.rip -= 2;
    }
    __builtin_memcpy(frame->registers, &state, sizeof frame->registers);
    frame->pc = state.rip;
    frame->code_segment = state.cs;
    frame->flags = state.eflags;
    frame->sp = state.rsp;
    frame->stack_segment = state.ss;
}

/* `number` is that of a system call, for which `pc` is the stub. */
static inline arch_thread_state arch_state_calling(arch_thread_state state, uint64_t frame,
                                                   uint64_t pc, long number,
                                                   const uint64_t arguments[6])
{
    enum { DIRECTION_FLAG = 0x400, ALIGNMENT_CHECK = 0x40000 };
    state.rip = pc;
    state.rsp = state.rbx = frame;
    state.eflags &= ~(uint64_t)(DIRECTION_FLAG | ALIGNMENT_CHECK);
    state.orig_rax = UINT64_MAX;
    state.rax = (uint64_t)number;
    state.rdi = arguments[0];
    state.rsi = arguments[1];
    state.rdx = arguments[2];
    state.rcx = state.r10 = arguments[3];
    state.r8 = arguments[4];
    state.r9 = arguments[5];
    return state;
}
