/* What the calls of heapledger/live.h do. */
#include "libcollector/include/live_service.h"
#include "libcollector/modules/live/accounts.h"
#include "libcollector/modules/live/blocks.h"
#include "libcollector/modules/live/places.h"
#include "libcollector/modules/live/share.h"
#include "libcollector/modules/live/table.h"

#include <errno.h>
#include <string.h>

static bool is_active(void)
{
    /* A child that the collector has not seen yet would read its parent's figures. */
    if (HOST)
        HOST->start();
    return statistics.is_open;
}

static int failure(int error)
{
    errno = error;
    return HEAPLEDGER_FAILED;
}

/* Fills element `index` of the caller's array, whose elements may be older or newer than ours. */
static int hand_over(void *array, size_t index, size_t size, const void *ours, size_t our_size)
{
    if (!array)
        return failure(EINVAL);
    char *theirs = memset((char *)array + index * size, 0, size);
    memcpy(theirs, ours, size < our_size ? size : our_size);
    return HEAPLEDGER_OK;
}

static __attribute__((noinline)) bool has_stopped(void)
{
    struct heapledger_lane *lane =
        HOST->enter(__builtin_frame_address(0), HEAPLEDGER_RECORD_NESTED);
    if (lane)
        lane->guard = NULL;
    return !lane;
}

static int read_counters(struct heapledger_counters *counters, size_t size)
{
    struct exp_stats_totals totals;
    accounts_totals(&totals);
    struct heapledger_counters ours = {.level = totals.level,
                                       .peak = totals.peak,
                                       .peak_margin = totals.peak_margin,
                                       .segment_bytes = totals.segment_bytes,
                                       .lost = totals.lost,
                                       .stopped = has_stopped(),
                                       .sample_bytes = statistics.sample_bytes,
                                       .generation =
                                           exp_stats_load(&statistics.header->generation)};
#define COPY_COUNTER(id, name) ours.name = totals.counters[EXP_STATS_##id];
    EXP_STATS_COUNTERS(COPY_COUNTER)
#undef COPY_COUNTER
    return hand_over(counters, 0, size, &ours, sizeof ours);
}

static int hand_over_place(struct heapledger_place *places, size_t index, size_t size,
                           const struct exp_stats_tally *sum)
{
    struct heapledger_place ours = places_figures(sum);
    return hand_over(places, index, size, &ours, sizeof ours);
}

static long list_places(uint64_t min_bytes, struct heapledger_place *places, size_t capacity,
                        size_t size)
{
    struct place_list list;
    if (capacity && !places)
        return failure(EINVAL);
    if (!places_list(&list, min_bytes))
        return failure(ENOMEM);
    for (size_t i = 0; i < list.count && i < capacity; i++)
        hand_over_place(places, i, size, &list.sums[i]);
    places_release(&list);
    return (long)list.count;
}

static int place_by_id(uint64_t id, struct heapledger_place *place, size_t size)
{
    struct exp_stats_tally sum;
    return places_sum(id, &sum) ? hand_over_place(place, 0, size, &sum) : HEAPLEDGER_NOT_FOUND;
}

static int place_by_block(const void *address, struct heapledger_place *place, size_t size)
{
    struct exp_stats_block block;
    bool is_live = blocks_search((uintptr_t)address, 0, &block).slot ||
                   blocks_search((uintptr_t)address, EXP_STATS_SEGMENT, &block).slot;
    return is_live ? place_by_id(block.stack, place, size) : HEAPLEDGER_NOT_FOUND;
}

static int place_by_name(const char *name, struct heapledger_place *place, size_t size)
{
    struct place_list list;
    if (!name)
        return failure(EINVAL);
    if (!places_list(&list, 0))
        return failure(ENOMEM);
    struct locator *locator = locator_create(NAMING_ASK_LOADER);
    int status = locator ? HEAPLEDGER_NOT_FOUND : failure(ENOMEM);
    for (size_t i = 0; i < list.count && status == HEAPLEDGER_NOT_FOUND; i++)
        if (location_matches(locator_text(locator, list.sums[i].stack), name))
            status = hand_over_place(place, 0, size, &list.sums[i]);
    if (locator)
        locator_destroy(locator);
    places_release(&list);
    return status;
}

static long name_place(uint64_t id, char *text, size_t size)
{
    struct exp_stats_tally sum;
    if (size && !text)
        return failure(EINVAL);
    if (!places_sum(id, &sum))
        return HEAPLEDGER_NOT_FOUND;
    struct locator *locator = locator_create(NAMING_ASK_LOADER);
    if (!locator)
        return failure(ENOMEM);
    const char *location = locator_text(locator, sum.stack);
    size_t length = strlen(location);
    if (size)
        *(char *)mempcpy(text, location, length < size ? length : size - 1) = '\0';
    locator_destroy(locator);
    return (long)length;
}

struct block_listing {
    struct heapledger_block *blocks;
    size_t capacity, size, count;
    uint64_t now, bytes_allocated;
};

static void add_block(const struct exp_stats_block *block, void *context)
{
    struct block_listing *listing = context;
    struct exp_stats_weight weight = exp_stats_weigh(block, statistics.sample_bytes);
    struct heapledger_block ours = {
        block->address,
        block->size,
        exp_stats_not_negative(listing->now - block->time),
        weight.blocks,
        weight.bytes,
        exp_stats_not_negative(listing->bytes_allocated - block->bytes_until),
        exp_stats_generations_since(block, exp_stats_load(&statistics.header->generation))};
    if (listing->count < listing->capacity)
        hand_over(listing->blocks, listing->count, listing->size, &ours, sizeof ours);
    listing->count++;
}

static long list_blocks(uint64_t id, struct heapledger_block *blocks, size_t capacity, size_t size)
{
    struct exp_stats_tally sum;
    if (capacity && !blocks)
        return failure(EINVAL);
    if (!places_sum(id, &sum))
        return HEAPLEDGER_NOT_FOUND;
    struct exp_stats_totals totals;
    accounts_totals(&totals);
    struct block_listing listing = {blocks,
                                    capacity,
                                    size,
                                    0,
                                    (uint64_t)statistics.collector->getHiResTime(),
                                    totals.whole_counters[EXP_STATS_BYTES_ALLOCATED]};
    blocks_each(id, add_block, &listing);
    return (long)listing.count;
}

static int reset(void)
{
    accounts_reset();
    return HEAPLEDGER_OK;
}

static int dump(int descriptor, enum heapledger_format format, uint64_t min_bytes)
{
    if (format != HEAPLEDGER_TEXT && format != HEAPLEDGER_CSV)
        return failure(EINVAL);
    int error =
        table_write(descriptor, &(struct table_style){format, NAMING_ASK_LOADER, min_bytes});
    return error ? failure(error) : HEAPLEDGER_OK;
}

static int suspend(void)
{
    HOST->suspend_thread();
    return HEAPLEDGER_OK;
}

static int resume(void)
{
    HOST->resume_thread();
    return HEAPLEDGER_OK;
}

const struct live_service __heapledger_live = {
    .version = LIVE_SERVICE_VERSION,
    .is_active = is_active,
    .counters = read_counters,
    .places = list_places,
    .place = place_by_id,
    .place_of = place_by_block,
    .find = place_by_name,
    .location = name_place,
    .blocks = list_blocks,
    .reset = reset,
    .dump = dump,
    .suspend = suspend,
    .resume = resume,
    .totals = accounts_totals,
    .take_recent_peak = accounts_take_recent_peak,
    .count_share = share_start,
    .share_totals = share_totals,
    .take_recent_share_peak = share_take_recent_peak,
};
