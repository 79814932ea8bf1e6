/* Asks the profiler where this program's memory is.
 *
 *     cc -rdynamic top_places.c -lheapledger && collect --live -H off ./a.out
 */
#include <heapledger/live.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { ENTRIES = 100, ENTRY_SIZE = 4000, SHOWN = 3 };

void *cache[ENTRIES];
void fill_cache(void);

__attribute__((noinline)) void fill_cache(void)
{
    for (int i = 0; i < ENTRIES; i++)
        cache[i] = malloc(ENTRY_SIZE);
}

static void print_place(const struct heapledger_place *place)
{
    char location[200];
    struct heapledger_block block;
    heapledger_live_location(place->id, location, sizeof location);
    printf("%" PRIu64 " bytes live in %" PRIu64 " blocks: %s\n", place->live_bytes,
           place->live_blocks, location);
    if (heapledger_live_blocks(place->id, &block, 1, sizeof block) > 0)
        printf("  one has %" PRIu64 " bytes and is %" PRIu64 " ns old\n", block.size, block.age);
}

int main(void)
{
    fill_cache();
    struct heapledger_counters counters;
    if (heapledger_live_counters(&counters, sizeof counters) == HEAPLEDGER_INACTIVE) {
        puts("inactive: run me under collect --live");
        return 0;
    }

    /* The report's own allocations stay out of the figures. */
    heapledger_live_suspend();
    printf("level %" PRIu64 ", peak %" PRIu64 "\n", counters.level, counters.peak);
    struct heapledger_place places[SHOWN];
    long count = heapledger_live_places(1000, places, SHOWN, sizeof *places);
    for (long i = 0; i < count && i < SHOWN; i++)
        print_place(&places[i]);
    heapledger_live_resume();
    return 0;
}
