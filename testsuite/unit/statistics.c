/* The weights of samples in live statistics are the analyzer's.
 * With an experiment and a lineage, it prints what the reader says of that process instead. */
#include "experiments/read/statistics.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static void check_weights(uint64_t size, uint64_t mean)
{
    enum { BLOCKS = 4000 };
    double weight = -1 / expm1(-(size ? (double)size : 1) / (double)mean), excess = 0;
    double slack = weight * 1e-6;
    struct exp_stats_block block = {.address = 4096, .size = size, .flags = EXP_STATS_SAMPLED};
    for (block.time = 0; block.time < BLOCKS * UINT64_C(1000); block.time += 1000) {
        struct exp_stats_weight counted = exp_stats_weigh(&block, mean);
        assert(fabs((double)counted.blocks - weight) < 1 + slack);
        assert(fabs((double)counted.bytes - weight * (double)size) <= 0.5 + slack * (double)size);
        excess += (double)counted.blocks - weight;
    }
    assert(fabs(excess / BLOCKS) < 0.04 + slack);
    block.flags = 0;
    assert(exp_stats_weigh(&block, mean).blocks == 1 &&
           exp_stats_weigh(&block, mean).bytes == size);
}

static void print_release(uint64_t address, uint64_t time, void *context)
{
    (void)context;
    printf("%" PRIu64 " %" PRIu64 "\n", address, time);
}

static void print_process(const char *path, const char *lineage)
{
    struct exp_error error;
    struct exp_statistics stats;
    struct experiment *experiment = exp_open(path, &error);
    assert(experiment);
    size_t index = string_set_find(&experiment->lineages, lineage);
    assert(index < experiment->process_count);
    const struct exp_process *process = experiment->processes[index];
    assert(exp_stats_read(process, &stats, &error));
    printf("%" PRIu64 " %" PRIu64 " %" PRIu64 "\n", stats.time, stats.thread_count,
           stats.totals.work);
    assert(exp_stats_each_release(process->directory, print_release, NULL, &error));
    exp_stats_release(&stats);
    exp_close(experiment);
}

int main(int argc, char **argv)
{
    if (argc == 3) {
        print_process(argv[1], argv[2]);
        return 0;
    }
    for (uint64_t mean = 1; mean <= UINT64_C(1) << 40; mean *= 32)
        for (uint64_t size = 0; size < UINT64_C(1) << 48; size = size * 5 + 1)
            check_weights(size, mean);
    return 0;
}
