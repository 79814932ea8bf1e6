/* Threads: where glibc keeps their control blocks, and their state as a tracer sees it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>
#include <sys/user.h>

/* A leaf function may use this much below the stack pointer. */
#define ARCH_RED_ZONE 128

/* The thread pointer is the control block's address, and static thread-local storage lies below.
 * These are words of the block. The table of dynamic storage starts before where it points. */
enum { ARCH_CONTROL_SELF = 0, ARCH_CONTROL_TABLE = 1, ARCH_TABLE_HEAD_SIZE = 16 };

/* The block is larger than the first, and ends within the second of the top of its stack's. */
enum { ARCH_CONTROL_SEARCHED = 2048, ARCH_CONTROL_TOP_DISTANCE = 16384 };
enum { ARCH_CONTROL_WORDS = ARCH_CONTROL_SEARCHED / sizeof(uint64_t) + 1 };

/* A control block holds the start and the size of the stack that it lies in side by side, and no
 * other pair of its words can look like that. 0 for the first thread's. */
static inline uint64_t arch_stack_block_start(const uint64_t *words, uint64_t control)
{
    for (unsigned i = ARCH_CONTROL_WORDS - 1; i-- > 0;) {
        uint64_t start = words[i], size = words[i + 1];
        if (start && start < control && size < start &&
            start + size - control - ARCH_CONTROL_SEARCHED < ARCH_CONTROL_TOP_DISTANCE)
            return start;
    }
    return 0;
}

static inline uint64_t arch_local_start(uint64_t control, uint64_t control_size, uint64_t size)
{
    return control + control_size - size;
}

/* The instruction leaves its return address in a register; a restart points back at it. */
static inline bool arch_context_is_in_call(const ucontext_t *context)
{
    greg_t past = context->uc_mcontext.gregs[REG_RCX] - context->uc_mcontext.gregs[REG_RIP];
    return past == 0 || past == 2;
}

/* NT_PRSTATUS. */
typedef struct user_regs_struct arch_thread_state;
#define ARCH_VECTOR_REGISTERS NT_X86_XSTATE

static inline uint64_t arch_state_stack(const arch_thread_state *state)
{
    return state->rsp;
}

static inline uint64_t arch_state_thread(const arch_thread_state *state)
{
    return state->fs_base;
}

static inline bool arch_state_is_in_call(const arch_thread_state *state)
{
    return (int64_t)state->orig_rax >= 0;
}

static inline uint64_t arch_state_pc(const arch_thread_state *state)
{
    return state->rip;
}

static inline void arch_state_set_pc(arch_thread_state *state, uint64_t pc)
{
    state->rip = pc;
}

static inline long arch_state_call(const arch_thread_state *state)
{
    return (long)state->orig_rax;
}

static inline uint64_t arch_state_second_argument(const arch_thread_state *state)
{
    return state->rsi;
}

/* The kernel's own results, with which it makes a call again. The second holds unless a handler of
 * the program's runs first. */
enum { ARCH_RESTART_FIRST = 512, ARCH_RESTART_UNLESS_HANDLED = 514, ARCH_RESTART_BY_BLOCK = 516 };

/* Whether it was waiting in a system call, which it will make again. */
static inline bool arch_state_is_interrupted(const arch_thread_state *state)
{
    return arch_state_is_in_call(state) && -state->rax >= ARCH_RESTART_FIRST &&
           -state->rax <= ARCH_RESTART_BY_BLOCK;
}

/* Calls that wait for input or output, besides those that every processor has. */
#define ARCH_OLD_WAITING_CALLS SYS_poll, SYS_select, SYS_epoll_wait

/* A signal's frame, by its words from this many before the interrupted pc on. */
enum { ARCH_FRAME_PC = REG_RIP - REG_RCX, ARCH_FRAME_WORDS = REG_OLDMASK - REG_RCX + 1 };

static inline bool arch_is_signal_frame(const uint64_t *words)
{
    return (words[REG_CSGSFS - REG_RCX] & UINT64_C(0xffff00000000ffff)) ==
           UINT64_C(0x002b000000000033);
}

static inline bool arch_frame_is_in_call(const uint64_t *words)
{
    return words[0] == words[ARCH_FRAME_PC] || words[0] == words[ARCH_FRAME_PC] + 2;
}

static inline uint64_t arch_frame_signal_mask(const uint64_t *words)
{
    return words[REG_OLDMASK - REG_RCX];
}

/* Gives a system call that has failed with `error` another result; returns whether it did. A
 * descriptor is gone even if closing it fails, so that call must never be made again. */
static inline bool arch_state_replace_error(arch_thread_state *state, int error, int replacement)
{
    if (!arch_state_is_in_call(state) || state->orig_rax == SYS_close ||
        (int64_t)state->rax != -error)
        return false;
    state->rax = (uint64_t) - (int64_t)replacement;
    return true;
}

/* What /proc/PID/status shows for a thread whose returns are checked. */
#define ARCH_SHADOW_STACK_LINE "x86_Thread_features:"
#define ARCH_SHADOW_STACK_WORD "shstk"
