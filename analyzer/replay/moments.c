#include "analyzer/replay/moments.h"

#include "analyzer/replay/gaps.h"
#include "experiments/base/quantity.h"
#include "experiments/base/suggest.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static int compare_markers(const void *left, const void *right)
{
    const struct model_marker *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

/* From the id of a marker to the time of its pointer snapshot. */
static struct id_map snapshot_times(const struct exp_process *process)
{
    struct id_map times = {0};
    struct exp_scan_list scans = {0};
    struct exp_error ignored; /* the replay reports it */
    if (process_has_event(process, "sample"))
        exp_scans_list(process, &scans, &ignored);
    for (size_t i = 0; i < scans.count; i++)
        if (scans.items[i].header.marker && scans.items[i].header.time)
            id_map_put(&times, scans.items[i].header.marker, scans.items[i].header.time);
    free(scans.items);
    return times;
}

/* Other threads go on until they are held, so a marker with a snapshot takes that one's time. */
void moments_read_markers(struct model *model, const struct experiment *experiment,
                          uint64_t start_time)
{
    struct model_experiment *own = &model->experiments[model->experiment_count - 1];
    own->marker_count = 0;
    for (size_t i = 0; i < experiment->process_count; i++) {
        const struct exp_process *process = experiment->processes[i];
        struct id_map snapshots = snapshot_times(process);
        size_t position = 0;
        for (const struct exp_element *event;
             (event = exp_log_next_event(process, "sample", &position));) {
            const char *label = exp_attribute(event, "label");
            uint64_t time = id_map_get(&snapshots, exp_attribute_number(event, "id", 0));
            time = time ? time : process->run_time + exp_attribute_time(event, "tstamp");
            *MEM_APPEND(own->markers, own->marker_count) = (struct model_marker){
                .time = time - MIN(time, start_time),
                .pid = process->pid,
                .label = string_set_intern(&model->tree.strings, label ? label : ""),
            };
        }
        id_map_clear(&snapshots);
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
    for (size_t i = 0; i < experiment->marker_count; i++)
        suggestion_consider(&suggestion, experiment->markers[i].label);
    if (suggestion.best)
        return exp_fail(error, "%s has no marker '%s'; did you mean '%s'?", experiment->path, name,
                        suggestion.best);
    return exp_fail(error,
                    "%s has no marker '%s'; a moment is a time such as 1.5s, peak, or a marker "
                    "that the view timeline lists",
                    experiment->path, name);
}

bool moment_find(const struct model_experiment *experiment, const char *name, uint64_t *time,
                 struct exp_error *error)
{
    const struct model_marker *marker = find_marker(experiment, name);
    if (marker)
        *time = marker->time;
    return marker || quantity_parse_duration(name, time) ||
           fail_for_marker(experiment, name, error);
}
