#include "analyzer/replay/progress.h"

#include "experiments/base/safe_text.h"
#include "experiments/format/clock.h"

#include <stdbool.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_DELAY = 500000000, PERIOD = 100000000 };

static uint64_t next_time;
static bool shown;

void progress_show(const char *name, double fraction, uint64_t events)
{
    uint64_t now = exp_clock_now(&(struct exp_clock){0});
    if (!next_time)
        next_time = now + FIRST_DELAY;
    if (now < next_time || !isatty(STDERR_FILENO))
        return;
    next_time = now + PERIOD;
    shown = true;
    fputs("\rReading ", stderr);
    text_print(stderr, basename(name));
    fprintf(stderr, ": %.0f%%, %s events\033[K", fraction * 100, text_count(events).text);
}

void progress_hide(void)
{
    if (shown)
        fputs("\r\033[K", stderr);
    shown = false;
}
