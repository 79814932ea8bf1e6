#include "analyzer/replay/attached.h"

#include "experiments/format/layout.h"

#include <string.h>

bool process_is_attached(const struct exp_process *process)
{
    return exp_has_parameter(process, EXP_ATTACHED_PARAMETER, "on");
}

bool process_began_in_mid_life(const struct exp_process *process)
{
    return !strstr(exp_whole_lineage(process), "_x") && process_is_attached(process);
}

bool process_was_detached(const struct exp_process *process)
{
    const struct exp_control *control = &process->control;
    return process->stop.reason &&
           (control->end_time ? control->end_time >= process->stop.time
                              : control->end == EXP_END_UNKNOWN) &&
           process_is_attached(process);
}

bool stop_is_normal_detach(const struct exp_process *process)
{
    return process->stop.reason == EXP_STOP_DETACHED ||
           (process->stop.reason == EXP_STOP_DURATION && process_is_attached(process));
}

enum attachment attachment_of(const struct experiment *experiment)
{
    if (!process_is_attached(experiment->processes[0]))
        return ATTACHMENT_NONE;
    for (size_t i = 0; i < experiment->process_count; i++) {
        const struct exp_process *process = experiment->processes[i];
        if (!process_was_detached(process))
            continue;
        switch (process->stop.reason) {
        case EXP_STOP_DETACHED:
            return ATTACHMENT_DETACHED;
        case EXP_STOP_DURATION:
            return ATTACHMENT_TIMED;
        case EXP_STOP_ABANDONED:
            return ATTACHMENT_ABANDONED;
        default:
            return ATTACHMENT_STOPPED;
        }
    }
    return experiment->running ? ATTACHMENT_RECORDING : ATTACHMENT_PROCESS_ENDED;
}
