/* Filters jump only forward, so one pass follows every path. The call's number and architecture are
 * known; a jump on anything else may go both ways. */
#include "libcollector/follow/seccomp_filter.h"

#include "libcollector/arch/arch.h"

#include ARCH_HEADER(abi.h)

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>

enum knowledge { UNREACHED, KNOWN, UNKNOWN };

struct accumulator {
    enum knowledge knowledge;
    uint32_t value;
};

static struct accumulator before[BPF_MAXINSNS];

static void reach(uint64_t index, struct accumulator state)
{
    if (index >= BPF_MAXINSNS)
        return;
    if (before[index].knowledge == UNREACHED)
        before[index] = state;
    else if (state.knowledge != KNOWN || state.value != before[index].value)
        before[index].knowledge = UNKNOWN;
}

static bool is_harmless(uint32_t verdict)
{
    uint32_t action = verdict & SECCOMP_RET_ACTION_FULL;
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
           action == SECCOMP_RET_ERRNO || action == SECCOMP_RET_TRACE;
}

static bool comparison_holds(const struct sock_filter *jump, uint32_t value)
{
    switch (BPF_OP(jump->code)) {
    case BPF_JEQ:
        return value == jump->k;
    case BPF_JGT:
        return value > jump->k;
    case BPF_JGE:
        return value >= jump->k;
    default:
        return value & jump->k;
    }
}

static void follow_jump(const struct sock_filter *jump, uint64_t next, struct accumulator state)
{
    bool is_decided = state.knowledge == KNOWN && BPF_SRC(jump->code) == BPF_K;
    if (BPF_OP(jump->code) == BPF_JA) {
        reach(next + jump->k, state);
        return;
    }
    if (!is_decided || comparison_holds(jump, state.value))
        reach(next + jump->jt, state);
    if (!is_decided || !comparison_holds(jump, state.value))
        reach(next + jump->jf, state);
}

static struct accumulator result_of(const struct sock_filter *step, uint32_t call)
{
    bool loads_field = step->code == (BPF_LD | BPF_W | BPF_ABS);
    if (loads_field && step->k == offsetof(struct seccomp_data, nr))
        return (struct accumulator){KNOWN, call};
    if (loads_field && step->k == offsetof(struct seccomp_data, arch))
        return (struct accumulator){KNOWN, ARCH_SECCOMP_ID};
    return (struct accumulator){UNKNOWN, 0};
}

bool seccomp_filter_tolerates(const struct sock_fprog *filter, uint32_t call)
{
    size_t length = filter->len < BPF_MAXINSNS ? filter->len : BPF_MAXINSNS;
    memset(before, 0, length * sizeof *before);
    before[0].knowledge = UNKNOWN;
    for (size_t i = 0; i < length; i++) {
        const struct sock_filter *step = &filter->filter[i];
        if (before[i].knowledge == UNREACHED)
            continue;
        if (BPF_CLASS(step->code) == BPF_JMP)
            follow_jump(step, i + 1, before[i]);
        else if (BPF_CLASS(step->code) != BPF_RET)
            reach(i + 1, result_of(step, call));
        else if (BPF_RVAL(step->code) != BPF_K || !is_harmless(step->k))
            return false;
    }
    return true;
}
