/* How a process gets the entries of a binary's own allocator patched: it asks `collect`, which
 * reads the file and answers with plans. None of this outlasts the run. */
#pragma once

#include "experiments/format/control.h"
#include "experiments/format/functions.h"
#include "libcollector/arch/arch.h"

#include ARCH_HEADER(patch.h)

struct exp_patch_plan {
    uint64_t address;   /* of the jump */
    int64_t helper;     /* from there to EXP_HEAP_VISITOR, or 0 */
    uint32_t function;  /* enum exp_function */
    uint32_t calls_out; /* to code that the compiler could not see, so callers expect registers to
                           change */
    struct arch_patch patch;
};

/* In the process's memory, for as long as that lasts. Here the plan's address is the process's. */
struct exp_patch_site {
    uint64_t next;
    uint64_t cell;
    struct exp_patch_plan plan;
};

/* A loaded binary. Its build ID in hex, which may be empty, and its path follow, each ended by NUL.
 */
struct exp_binary_query {
    uint64_t code_start, code_end;
    uint64_t file_size; /* these two only without a build ID */
    int64_t mtime;
    uint64_t size; /* with the strings, a multiple of 8 */
    char text[];
};

#define EXP_PATCH_WARNING_CODE "own_malloc"
/* Follows the binary's name, and is followed by the cause. */
#define EXP_UNHOOKED_WARNING "has a malloc of its own, whose blocks are not recorded: "

enum { EXP_PLANS_PER_ANSWER = 14, EXP_MAILBOX_OFFSET = 768 };

/* It is about the first of the binaries that has an allocator. */
struct exp_patch_answer {
    uint32_t binaries_without; /* how many come before that one */
    uint32_t plan_count;       /* of all answers together */
    char warning[768];
    struct exp_patch_plan plans[EXP_PLANS_PER_ANSWER]; /* with the file's addresses */
};

enum exp_mailbox_state { EXP_MAILBOX_IDLE, EXP_MAILBOX_ASKED, EXP_MAILBOX_ANSWERED };

/* In `control`. */
struct exp_patch_mailbox {
    uint32_t state;      /* a futex */
    uint32_t first_plan; /* of those that are wanted */
    uint64_t queries_size;
    union {
        struct exp_patch_answer answer;
        _Alignas(struct exp_binary_query) char queries[sizeof(struct exp_patch_answer)];
    };
};
_Static_assert(EXP_MAILBOX_OFFSET + sizeof(struct exp_patch_mailbox) <= EXP_STATE_FILE_SIZE,
               "it fits into the file");

static inline struct exp_patch_mailbox *exp_control_mailbox(struct exp_control *control)
{
    return (struct exp_patch_mailbox *)((char *)control + EXP_MAILBOX_OFFSET);
}

/* The last page of `tree` is a hash set of the binaries that have no allocator. It saves all later
 * processes the question. */
enum { EXP_PLAIN_BINARY_SLOTS = EXP_STATE_FILE_SIZE / sizeof(uint32_t) };

static inline uint64_t exp_plain_binaries_offset(uint64_t text_size)
{
    return (sizeof(struct exp_tree) + text_size + EXP_STATE_FILE_SIZE - 1) & -EXP_STATE_FILE_SIZE;
}
