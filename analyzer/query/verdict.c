#include "analyzer/query/verdict.h"

#include "analyzer/query/growth.h"
#include "experiments/base/order.h"

#include <math.h>
#include <stdlib.h>

/* An interpreter's books grow with its heap, be that full of garbage. */
#define LEAST_RISE_OF_OVERHEAD (256 << 10)

/* Each is a process and its axis, above the index of a trend. They are sorted, for the caller to
 * free. */
static uint64_t *list_trends(const struct model *model, const uint32_t *sites, size_t site_count,
                             size_t *count)
{
    uint64_t *keys = NULL;
    for (size_t i = 0; i < site_count; i++) {
        for (uint32_t number = model->sites[sites[i]].last_trend; number;) {
            const struct listed_trend *trend = &model->trends.items[number - 1];
            if (!model_is_helper(model, trend->process) &&
                !model->processes[trend->process].is_launcher)
                *MEM_APPEND(keys, *count) =
                    ((uint64_t)trend->process * AXIS_VARIANTS + trend->axis) << 32 | (number - 1);
            number = trend->previous;
        }
    }
    if (keys)
        qsort(keys, *count, sizeof *keys, compare_uint64);
    return keys;
}

static void trend_add(struct trend *sum, const struct trend *trend)
{
    for (size_t i = 0; i < MOST_STRETCHES; i++)
        sum->floors[i] += trend->floors[i];
    sum->freed_until = MAX(sum->freed_until, trend->freed_until);
    sum->allocs += trend->allocs;
    sum->frees += trend->frees;
}

static struct verdict find_growth(const struct model *model, const uint64_t *keys, size_t count)
{
    struct verdict verdict = {.kind = VERDICT_GROWING};
    struct growth all = {.from = UINT64_MAX};
    double largest = 0;
    uint32_t last_process = UINT32_MAX;
    for (size_t i = 0; i < count;) {
        uint32_t group = (uint32_t)(keys[i] >> 32);
        struct trend sum = {.process = group / AXIS_VARIANTS, .axis = group % AXIS_VARIANTS};
        for (double steepest = -1; i < count && keys[i] >> 32 == group; i++) {
            struct trend trend = trend_list_get(&model->trends, (uint32_t)keys[i]);
            trend_add(&sum, &trend);
            sum.site = trend.rise > steepest ? trend.site : sum.site;
            steepest = MAX(steepest, trend.rise);
        }
        struct growth growth = growth_of(&sum, &model->processes[sum.process].axes[sum.axis]);
        if (growth.rise <= (sum.axis & AXIS_OVERHEAD ? LEAST_RISE_OF_OVERHEAD : 0))
            continue;
        if (growth.rise > largest) {
            largest = growth.rise;
            verdict.process = sum.process;
            verdict.site = sum.site;
        }
        verdict.process_count += sum.process != last_process;
        last_process = sum.process;
        verdict.allocs += sum.allocs;
        verdict.frees += sum.frees;
        all = (struct growth){all.rise + growth.rise, all.timed_rise + growth.timed_rise,
                              MIN(all.from, growth.from), MAX(all.to, growth.to),
                              MAX(all.duration, growth.duration)};
    }
    verdict.rise = (uint64_t)fmin(all.rise, 0x1p63);
    if (all.duration >= SHORTEST_LOAD && all.to > all.from)
        verdict.rate = all.timed_rise * 1e9 / (double)(all.to - all.from);
    return verdict;
}

/* The figures as of the shutdown of scripts. */
static struct figures before_teardown(const struct model *model, const uint32_t *sites,
                                      size_t site_count, struct figures figures)
{
    uint64_t frees = 0;
    for (size_t i = 0; i < site_count; i++)
        frees += site_extras(model, &model->sites[sites[i]])->teardown_frees;
    figures.frees -= MIN(figures.frees, whole_blocks(frees));
    figures.leaked_blocks = MAX(figures.leaked_blocks, figures.kept_blocks);
    return figures;
}

static uint64_t bytes_left(const struct model *model, const struct site *site)
{
    struct figures figures = model_site_figures(model, site);
    return MAX(figures.leaked_bytes, figures.kept_bytes);
}

/* It goes by the site that has most left. */
static enum verdict_kind kind_without_growth(const struct model *model, const uint32_t *sites,
                                             size_t site_count, const struct figures *figures)
{
    const struct site *largest = &model->sites[sites[0]];
    uint64_t most = 0;
    for (size_t i = 0; i < site_count; i++) {
        const struct site *site = &model->sites[sites[i]];
        if (site->lacks_history)
            return VERDICT_UNKNOWN;
        uint64_t left = bytes_left(model, site);
        largest = left > most ? site : largest;
        most = MAX(most, left);
    }
    if (largest->is_uncollected)
        return VERDICT_UNCOLLECTED;
    if (figures->frees > MAX(figures->leaked_blocks / 2, 3))
        return VERDICT_LEVELLED_OFF;
    return largest->rose_late        ? VERDICT_UNCLEAR
           : largest->rose_gradually ? VERDICT_LEVELLED_OFF
                                     : VERDICT_ONE_OFF;
}

struct verdict verdict_of(const struct model *model, const uint32_t *sites, size_t site_count,
                          const struct figures *figures)
{
    struct figures left = before_teardown(model, sites, site_count, *figures);
    if (!left.leaked_blocks && !model->shutdown_count)
        return (struct verdict){0};
    size_t count = 0;
    uint64_t *keys = list_trends(model, sites, site_count, &count);
    struct verdict verdict = find_growth(model, keys, count);
    free(keys);
    if (verdict.process_count)
        return verdict;
    if (!left.leaked_blocks)
        return (struct verdict){0};
    return (struct verdict){.kind = kind_without_growth(model, sites, site_count, &left),
                            .allocs = figures->allocs,
                            .frees = left.frees};
}

const char *verdict_name(enum verdict_kind kind)
{
    static const char *const names[] = {
        [VERDICT_ONE_OFF] = "one-off",    [VERDICT_LEVELLED_OFF] = "levelled off",
        [VERDICT_UNCLEAR] = "unclear",    [VERDICT_GROWING] = "growing",
        [VERDICT_UNKNOWN] = "no history", [VERDICT_UNCOLLECTED] = "uncollected"};
    return names[kind];
}
