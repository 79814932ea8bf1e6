/* A module that holds each recorded stack against libunwind's, and prints how many agreed. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#define UNW_LOCAL_ONLY
#include "experiments/format/packet.h"

#include <errno.h>
#include <heapledger/extension.h>
#include <libunwind.h>
#include <link.h>
#include <stdio.h>

enum { MAX_FRAMES = 1024 };

static unsigned long agreed, differed;

static uint64_t compare(struct heapledger_lane *lane, uint64_t first, uint64_t stack)
{
    (void)first;
    int saved_errno = errno;
    size_t count;
    const uint64_t *ours = __collector_extension.last_frames(lane, &count);
    void *theirs[MAX_FRAMES];
    size_t their_count = (size_t)unw_backtrace(theirs, MAX_FRAMES);
    /* Theirs starts inside the profiler. */
    size_t skipped = 0;
    while (skipped < their_count && (uintptr_t)theirs[skipped] - 1 != ours[0])
        skipped++;
    size_t same = 0;
    while (same < count && skipped + same < their_count &&
           (uintptr_t)theirs[skipped + same] - 1 == ours[same])
        same++;
    /* In a constructor libunwind guesses its way past the loader's entry, which has no table. */
    int is_before_main = (uintptr_t)ours[count - 1] - _r_debug.r_ldbase < 1 << 20;
    if (same == count && (skipped + count == their_count || is_before_main))
        agreed++;
    else
        differed++;
    errno = saved_errno;
    return stack;
}

static int init(CollectorInterface *collector)
{
    (void)collector;
    return __collector_extension.add_stack_hook(compare);
}

static int close_experiment(void)
{
    FILE *result = fopen("comparison", "w");
    fprintf(result, "%lu %lu\n", agreed, differed);
    return fclose(result);
}

void __collector_module_init(CollectorInterface *collector)
{
    static ModuleInterface module = {"libunwind", init, .closeExperiment = close_experiment};
    collector->registerModule(&module);
}
