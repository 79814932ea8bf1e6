#include "libcollector/modules/live/share.h"

enum { MEMO_SIZE = 8192 };

struct share_memo {
    struct share_answer {
        uint32_t stack;
        bool is_member;
    } answers[MEMO_SIZE];
};

bool (*share_is_member)(const uint64_t *frames, size_t count);

static struct share {
    uint64_t level, recent_peak;
    uint64_t counters[EXP_STATS_COUNTER_COUNT];
} share;

void share_start(bool (*is_member)(const uint64_t *frames, size_t count))
{
    __atomic_store_n(&share_is_member, is_member, __ATOMIC_RELAXED);
}

bool share_has_stack(struct account *account, struct heapledger_lane *lane, uint32_t stack)
{
    if (!account->share_memo)
        account->share_memo = HOST->map_memory(sizeof *account->share_memo);
    struct share_answer unkept = {0};
    struct share_answer *answer =
        account->share_memo ? &account->share_memo->answers[stack % MEMO_SIZE] : &unkept;
    if (answer->stack != stack) {
        size_t count;
        const uint64_t *frames = HOST->last_frames(lane, &count);
        *answer = (struct share_answer){stack, share_is_member(frames, count)};
    }
    return answer->is_member;
}

void share_count_calls(enum exp_stats_counter counter, uint64_t calls)
{
    __atomic_add_fetch(&share.counters[counter], calls, __ATOMIC_RELAXED);
}

void share_move_level(int64_t change)
{
    uint64_t level = exp_stats_not_negative(
        __atomic_add_fetch(&share.level, (uint64_t)change, __ATOMIC_RELAXED));
    if (change > 0)
        raise_to(&share.recent_peak, level);
}

void share_totals(struct exp_stats_totals *totals)
{
    *totals =
        (struct exp_stats_totals){.level = exp_stats_not_negative(exp_stats_load(&share.level))};
    for (int i = 0; i < EXP_STATS_COUNTER_COUNT; i++)
        totals->whole_counters[i] = exp_stats_load(&share.counters[i]);
}

uint64_t share_take_recent_peak(void)
{
    return __atomic_exchange_n(&share.recent_peak, 0, __ATOMIC_RELAXED);
}

void share_detach(void)
{
    share = (struct share){0};
}
