#include "analyzer/replay/gaps.h"

#include "analyzer/replay/attached.h"
#include "experiments/read/statistics.h"

#include <stdlib.h>
#include <string.h>

bool process_has_event(const struct exp_process *process, const char *kind)
{
    size_t position = 0;
    return exp_log_next_event(process, kind, &position) != NULL;
}

bool jvm_collected_at_exit(const struct exp_process *process)
{
    size_t position = 0;
    for (const struct exp_element *event;
         (event = exp_log_next_event(process, "warning", &position));)
        if (exp_attribute_is(event, "code", "java_uncollected"))
            return false;
    return !process->stop.reason && process_has_event(process, "jvm_end");
}

char *process_size_range(const struct exp_process *process)
{
    char *range = exp_parameter(process, "H");
    if (range && range[0] >= '0' && range[0] <= '9' && strcmp(range, "0") != 0)
        return range;
    free(range);
    return NULL;
}

static bool has_size_range(const struct exp_process *process)
{
    char *range = process_size_range(process);
    bool has_range = range != NULL;
    free(range);
    return has_range;
}

bool process_was_paused(const struct exp_process *process)
{
    char *signal = exp_parameter(process, "y"), *span = exp_parameter(process, "t");
    bool paused = (signal && !strchr(signal, ',')) || (span && strtoull(span, NULL, 10) > 0) ||
                  process_has_event(process, "pause");
    free(signal);
    free(span);
    return paused;
}

bool process_was_forked(const struct exp_process *process)
{
    const char *step = strrchr(exp_whole_lineage(process), '_');
    return step && (step[1] == 'f' || step[1] == 'C');
}

/* The agent's blocks are not recorded, but the JVM frees them, and keeps them in its pools. */
static bool may_have_agent(const struct exp_process *process)
{
    return exp_has_parameter(process, "j", NULL);
}

/* By a pause, or in a thread that was suspended. */
static bool left_calls_out(const struct exp_process *process)
{
    return process_was_paused(process) || process_has_event(process, "suspend");
}

bool process_lacks_calls(const struct exp_process *process)
{
    return has_size_range(process) || process->control.lost_events || left_calls_out(process);
}

bool expects_unknown_frees(const struct exp_process *process)
{
    return process_was_forked(process) || process_began_in_mid_life(process) ||
           may_have_agent(process) || process->sample_bytes || process_lacks_calls(process);
}

bool tells_earlier_frees(const struct exp_process *process)
{
    return process_began_in_mid_life(process) && !process->sample_bytes &&
           !process_lacks_calls(process);
}

static bool has_warning(const struct exp_process *process, const char *code)
{
    size_t position = 0;
    for (const struct exp_element *event;
         (event = exp_log_next_event(process, "warning", &position));)
        if (exp_attribute_is(event, "code", code))
            return true;
    return false;
}

enum gap gap_in_blocks(const struct exp_process *process)
{
    bool is_listed = exp_stats_is_all(process);
    if (may_have_agent(process) && process_has_event(process, "jvm_start"))
        return GAP_JVM;
    if (!process->format_version || !exp_has_parameter(process, "H", NULL))
        return GAP_FOREIGN;
    if (exp_has_parameter(process, "H", "off") && !is_listed)
        return GAP_NO_HEAP;
    if (process->sample_bytes)
        return GAP_SAMPLED;
    if (has_size_range(process))
        return GAP_SIZE_RANGE;
    if (left_calls_out(process))
        return GAP_PAUSED;
    if (process->control.lost_events || (is_listed && has_warning(process, "live")))
        return GAP_LOST_EVENTS;
    if (has_warning(process, "own_malloc") || has_warning(process, "bypassed"))
        return GAP_UNSEEN_ALLOCATOR;
    return process->damage->list.count ? GAP_DAMAGED_EXPERIMENT : GAP_NONE;
}

enum gap gap_in_frees(const struct exp_process *process)
{
    return exp_stats_is_all(process) ? GAP_NO_TRACE : gap_in_blocks(process);
}
