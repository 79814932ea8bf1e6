/* Pointer snapshots: how a process asks `collect` for one, and the file `pointers` that holds
 * them. doc/format.md describes the payload. Times are absolute, on the packet clock. */
#pragma once

#include "experiments/format/control.h"

#define EXP_SCAN_FILE "pointers"
#define EXP_SCAN_MAGIC UINT32_C(0x54504c48) /* "HLPT" */

/* Under `--scan auto`. */
#define EXP_SCAN_AUTO_BYTES (UINT64_C(32) << 20)
#define EXP_SCAN_AUTO_NANOSECONDS UINT64_C(1000000000)

/* Add at the end only. */
enum exp_scan_outcome {
    EXP_SCAN_TAKEN,
    EXP_SCAN_TOO_LARGE,  /* for `--scan auto` */
    EXP_SCAN_UNREADABLE, /* `error` says why, as for the next two */
    EXP_SCAN_NOT_HELD,
    EXP_SCAN_NOT_WRITTEN,
    EXP_SCAN_TRACED,   /* a debugger has it */
    EXP_SCAN_IN_HOOK,  /* a thread stayed inside the allocator */
    EXP_SCAN_RAN_ON,   /* a thread did not stop, or stay stopped */
    EXP_SCAN_TOO_WIDE, /* too much address space is in use */
    EXP_SCAN_OUTCOME_COUNT
};

enum exp_scan_flag {
    EXP_SCAN_LACKS_REGISTERS = 1, /* of a thread that stopping would have disturbed */
};

/* Written after its payload, so a snapshot that was never finished has none. */
struct exp_scan_header {
    uint32_t magic;
    uint32_t checksum; /* CRC-32 of the rest of the header */
    uint64_t size;     /* of the payload, one zstd frame; 0 unless it was taken */
    uint64_t time;
    uint64_t marker; /* its `id` in the log; 0 at the exit */
    uint64_t pause;  /* nanoseconds for which the process waited */
    uint64_t private_bytes;
    uint16_t outcome;
    uint16_t flags;
    uint32_t error;
};
_Static_assert(sizeof(struct exp_scan_header) == 56, "on-disk size");

/* What a region of memory is, or where a pointer outside memory was found. Add at the end only. */
enum exp_scan_role {
    EXP_ROLE_MAPPING,
    EXP_ROLE_DATA,           /* of the object that its owner numbers */
    EXP_ROLE_STACK,          /* the part in use; the owner is the thread, or 0 */
    EXP_ROLE_THREAD_LOCAL,   /* with the thread's control block */
    EXP_ROLE_ALLOCATOR,      /* outside live blocks, its words are stale */
    EXP_ROLE_ALLOCATOR_DATA, /* the globals of an allocator's own library */
    EXP_ROLE_BREAK,          /* what the program has taken with sbrk */
    EXP_ROLE_REGISTER,
    EXP_ROLE_CACHED_THREAD, /* what libc keeps for the next thread */
    EXP_ROLE_EPOLL,         /* what the kernel hands back with an event */
    EXP_ROLE_COUNT
};

static inline bool exp_role_is_data(enum exp_scan_role role)
{
    return role == EXP_ROLE_DATA || role == EXP_ROLE_ALLOCATOR_DATA;
}

enum exp_scan_phase { EXP_SCAN_IDLE, EXP_SCAN_PREPARING, EXP_SCAN_ASKED, EXP_SCAN_PHASE_MASK };

/* A bit for each page that the allocator has mapped, in leaves that a directory points to. */
#define EXP_PAGE_MAP_SHIFT 12
#define EXP_PAGE_MAP_LEAF_PAGES (UINT64_C(1) << 20)
#define EXP_PAGE_MAP_LEAVES (UINT64_C(1) << 15)

#define EXP_SCAN_REGISTERS 32

/* In `control`, after the author. Addresses are the process's; what is not known is 0. */
struct exp_scan_request {
    uint32_t state;  /* a futex: the phase, and above it a count of requests */
    uint32_t thread; /* the one that waits for the answer, or 0 if it had to go on */
    uint64_t marker;
    uint64_t stack_pointer, thread_pointer, registers[EXP_SCAN_REGISTERS]; /* of that thread */
    uint64_t lane_offset; /* from a thread pointer to the address of its hook's guard */
    uint64_t page_map;
    uint64_t own_break_start, own_break_end; /* what the program has taken with sbrk */
    /* glibc's lists of stacks, where a control block is linked into one, that block's size, and
     * the size of static thread-local storage with it. */
    uint64_t stack_lists, link_offset, control_size, local_size;
};

static inline struct exp_scan_request *exp_control_scan(struct exp_control *control)
{
    return (struct exp_scan_request *)(exp_control_author(control) + 1);
}

/* Ends the request that `state` stands for. False if the other side has ended it first. */
static inline bool exp_scan_conclude(struct exp_scan_request *request, uint32_t state)
{
    return __atomic_compare_exchange_n(&request->state, &state, (state | EXP_SCAN_PHASE_MASK) + 1,
                                       false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

/* A process waits only while `collect` keeps showing that it is at work. In tenths of a second. */
static inline uint16_t exp_heartbeat(uint64_t time)
{
    return (uint16_t)(time / 100000000);
}
