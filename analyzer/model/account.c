#include "analyzer/model/account.h"

void account_close(struct account *account, uint64_t epoch)
{
    account_change(account, epoch, (struct amount){0});
    amount_add(&account->earlier_peaks, account->at_peak);
    amount_add(&account->leaked, account->live);
    account->at_peak = account->live = (struct amount){0};
}

struct figures account_figures(const struct account *account, const struct classes *classes,
                               uint64_t epoch)
{
    struct account closed = *account;
    account_close(&closed, epoch);
    const uint64_t *by_reach = classes->bytes_by_reach;
    uint64_t unscanned = (uint64_t)closed.leaked.bytes;
    for (enum reach reach = 0; reach < REACH_COUNT; reach++)
        unscanned -= MIN(unscanned, by_reach[reach]);
    return (struct figures){
        .allocs = account_blocks(account, (uint64_t)closed.allocated.blocks),
        .bytes = (uint64_t)closed.allocated.bytes,
        .frees = account_blocks(account, closed.frees),
        .leaked_blocks = account_blocks(account, (uint64_t)closed.leaked.blocks),
        .leaked_bytes = (uint64_t)closed.leaked.bytes,
        .peak_blocks = account_blocks(account, (uint64_t)closed.earlier_peaks.blocks),
        .peak_bytes = (uint64_t)closed.earlier_peaks.bytes,
        .live_blocks = account_blocks(account, (uint64_t)account->live.blocks),
        .live_bytes = (uint64_t)account->live.bytes,
        .lost_bytes = by_reach[REACH_LOST] + by_reach[REACH_INDIRECTLY_LOST],
        .lost_blocks = classes->lost_blocks,
        .indirectly_lost_bytes = by_reach[REACH_INDIRECTLY_LOST],
        .possibly_lost_bytes = by_reach[REACH_POSSIBLY_LOST],
        .reachable_bytes = by_reach[REACH_REACHABLE],
        .unscanned_bytes = unscanned,
    };
}
