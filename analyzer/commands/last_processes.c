#include "analyzer/commands/last_processes.h"

#include "experiments/edit/writers.h"
#include "experiments/format/clock.h"
#include "experiments/read/files.h"

#include <fcntl.h>
#include <unistd.h>

#define LONGEST_WAIT UINT64_C(5000000000)
enum { MICROSECONDS_BETWEEN_LOOKS = 10000 };

static uint64_t now(void)
{
    return exp_clock_now(&(struct exp_clock){0, 0});
}

/* What cannot be opened is for the replay to report. */
static void await(const char *path, uint64_t deadline)
{
    int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    while (directory >= 0 && exp_all_writers(directory) == EXP_RUNNING && now() < deadline)
        usleep(MICROSECONDS_BETWEEN_LOOKS);
    exp_close_file(directory);
}

void last_processes_await(const struct string_list *paths, const char *baseline)
{
    uint64_t deadline = now() + LONGEST_WAIT;
    for (size_t i = 0; i < paths->count; i++)
        await(paths->items[i], deadline);
    if (baseline)
        await(baseline, deadline);
}
