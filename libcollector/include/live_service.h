/* What live.so offers libheapledger and other modules. A program may bring a library of another
 * release, so members are only ever added, at the end, with a higher version. */
#pragma once

#include "experiments/format/statistics.h"

#include <heapledger/live.h>
#include <heapledger/module.h>

#define LIVE_SERVICE_VERSION 2

struct live_service {
    uint32_t version;
    /* The rest may be called only if this is true. */
    bool (*is_active)(void);
    __typeof__(heapledger_live_counters) *counters;
    __typeof__(heapledger_live_places) *places;
    __typeof__(heapledger_live_place) *place;
    __typeof__(heapledger_live_place_of) *place_of;
    __typeof__(heapledger_live_find) *find;
    __typeof__(heapledger_live_location) *location;
    __typeof__(heapledger_live_blocks) *blocks;
    __typeof__(heapledger_live_reset) *reset;
    __typeof__(heapledger_live_dump) *dump;
    __typeof__(heapledger_live_suspend) *suspend;
    __typeof__(heapledger_live_resume) *resume;

    /* For one other module; resets affect neither. */
    void (*totals)(struct exp_stats_totals *totals);
    /* The highest level since the previous call. */
    uint64_t (*take_recent_peak)(void);

    /* From version 2 on. From now on, blocks also count in a share if `is_member` says so of their
     * native stack, innermost frame first. It is called inside hooks. */
    void (*count_share)(bool (*is_member)(const uint64_t *frames, size_t count));
    /* As the two above. Of the totals, only the level and the whole counters of calls are known. */
    void (*share_totals)(struct exp_stats_totals *totals);
    uint64_t (*take_recent_share_peak)(void);
};

/* Its address is NULL without live.so. */
extern HEAPLEDGER_EXPORT __attribute__((weak)) const struct live_service __heapledger_live;

static inline bool live_service_is_active(void)
{
    return &__heapledger_live && __heapledger_live.is_active();
}
