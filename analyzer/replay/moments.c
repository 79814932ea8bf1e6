#include "analyzer/replay/moments.h"

#include "experiments/base/quantity.h"
#include "experiments/base/suggest.h"
#include "experiments/read/markers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static int compare_markers(const void *left, const void *right)
{
    const struct model_marker *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

void moments_read_markers(struct model *model, const struct experiment *experiment,
                          uint64_t start_time)
{
    struct model_experiment *own = &model->experiments[model->experiment_count - 1];
    own->marker_count = 0;
    for (size_t i = 0, count; i < experiment->process_count; i++) {
        const struct exp_process *process = experiment->processes[i];
        struct exp_marker *markers = exp_markers_read(process, &count);
        for (size_t j = 0; j < count; j++)
            *MEM_APPEND(own->markers, own->marker_count) = (struct model_marker){
                .time = markers[j].time - MIN(markers[j].time, start_time),
                .pid = process->pid,
                .label = string_set_intern(&model->tree.strings, markers[j].label),
            };
        free(markers);
    }
    if (own->marker_count)
        qsort(own->markers, own->marker_count, sizeof *own->markers, compare_markers);
}

/* The nth with this label, or with any if `label` is NULL. */
static const struct model_marker *nth_marker(const struct model_experiment *experiment,
                                             const char *label, uint64_t nth)
{
    for (size_t i = 0; nth && i < experiment->marker_count; i++)
        if ((!label || strcmp(experiment->markers[i].label, label) == 0) && --nth == 0)
            return &experiment->markers[i];
    return NULL;
}

/* LABEL, LABEL#N or #N. */
static const struct model_marker *find_marker(const struct model_experiment *experiment,
                                              const char *name)
{
    const struct model_marker *marker = nth_marker(experiment, name, 1);
    const char *sign = strrchr(name, '#');
    uint64_t nth;
    if (marker || !sign || !quantity_parse_id(sign + 1, &nth))
        return marker;
    char *label = mem_substring(name, (size_t)(sign - name));
    marker = nth_marker(experiment, *label ? label : NULL, nth);
    free(label);
    return marker;
}

static bool fail_for_marker(const struct model_experiment *experiment, const char *name,
                            struct exp_error *error)
{
    struct suggestion suggestion = {.typed = name};
    suggestion_consider(&suggestion, "peak");
    suggestion_consider(&suggestion, "now");
    for (size_t i = 0; i < experiment->marker_count; i++)
        suggestion_consider(&suggestion, experiment->markers[i].label);
    if (strcmp(name, SHUTDOWN_LABEL) == 0)
        return exp_fail(error,
                        "%s has no marker '%s'; it is set under collect --script-frames on, "
                        "when an interpreter ends in order",
                        experiment->path, name);
    if (suggestion.best)
        return exp_fail(error, "%s has no marker '%s'; did you mean '%s'?", experiment->path, name,
                        suggestion.best);
    return exp_fail(
        error,
        "%s has no marker '%s'; a moment is a time such as 1.5s, peak, now, or a marker "
        "that the view timeline lists",
        experiment->path, name);
}

bool moment_find(const struct model_experiment *experiment, const char *name, uint64_t *time,
                 struct exp_error *error)
{
    const struct model_marker *marker = find_marker(experiment, name);
    if (marker)
        *time = marker->time;
    else if (strcmp(name, "now") == 0)
        *time = EXP_TIME_NEVER;
    return marker || strcmp(name, "now") == 0 || quantity_parse_duration(name, time) ||
           fail_for_marker(experiment, name, error);
}
