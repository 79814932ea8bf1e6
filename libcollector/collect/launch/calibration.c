#include "libcollector/collect/launch/calibration.h"

#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define CLOCK_SOURCE_FILE "/sys/devices/system/clocksource/clocksource0/current_clocksource"

/* A reading is good to about 10 ns, so this gives the rate to better than 1 in 10,000. */
#define SHORTEST_SPAN 250000
#define TRIES 16

static const struct exp_clock monotonic = {0, 0};

/* The kernel uses the counter only where it is steady and agrees between processors. */
static bool kernel_trusts_counter(void)
{
    char source[32] = "";
    int file = open(CLOCK_SOURCE_FILE, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, source, sizeof source - 1);
    close(file);
    return length > 0 && strcmp(source, ARCH_CLOCK_SOURCE "\n") == 0;
}

/* The try that was disturbed least. */
static struct clock_pair read_both_clocks(void)
{
    struct clock_pair best = {0, 0};
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < TRIES; i++) {
        uint64_t before = arch_ticks_in_order();
        uint64_t nanoseconds = exp_clock_now(&monotonic);
        uint64_t width = arch_ticks_in_order() - before;
        if (width < narrowest) {
            narrowest = width;
            best = (struct clock_pair){before + width / 2, nanoseconds};
        }
    }
    return best;
}

struct clock_pair calibration_begin(void)
{
    return kernel_trusts_counter() ? read_both_clocks() : (struct clock_pair){0, 0};
}

struct exp_clock calibration_finish(struct clock_pair first)
{
    if (first.ticks == 0)
        return monotonic;
    while (exp_clock_now(&monotonic) - first.nanoseconds < SHORTEST_SPAN)
        continue;
    struct clock_pair last = read_both_clocks();
    if (last.ticks <= first.ticks)
        return monotonic;
    unsigned __int128 span = last.nanoseconds - first.nanoseconds;
    struct exp_clock clock = {(uint64_t)((span << 32) / (last.ticks - first.ticks)), 0};
    clock.offset = last.nanoseconds - exp_clock_from_ticks(&clock, last.ticks);
    return clock;
}
