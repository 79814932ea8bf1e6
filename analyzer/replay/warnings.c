#include "analyzer/replay/warnings.h"

#include "analyzer/replay/attached.h"
#include "analyzer/replay/gaps.h"
#include "experiments/base/number_text.h"
#include "experiments/format/layout.h"
#include "experiments/read/statistics.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static void warn_of_event(struct model *model, const struct exp_element *event)
{
    bool is_warning = exp_attribute_is(event, "kind", "warning");
    if (is_warning || exp_attribute_is(event, "kind", "note")) {
        const char *code = exp_attribute(event, "code"), *text = exp_attribute(event, "text");
        if (is_warning)
            model_warn(model, code ? code : "log", true, "%s", text ? text : event->text);
        else
            model_note(model, code ? code : "log", text ? text : event->text);
        return;
    }
    /* The one about packing is for gprofng's users, and its timer does not concern the heap. */
    bool is_error = exp_attribute_is(event, "kind", "cerror");
    if ((is_error || exp_attribute_is(event, "kind", "cwarn")) && !exp_attribute(event, "packed") &&
        !exp_attribute_is(event, "id", "207")) {
        const char *id = exp_attribute(event, "id");
        model_warn(model, "collector", is_error, "the collector reported %s %s: %s",
                   is_error ? "error" : "warning", id ? id : "", event->text);
    }
}

static void warn_of_stop(struct model *model, const struct exp_process *process,
                         uint64_t start_time)
{
    const struct exp_stop *stop = &process->stop;
    if (stop_is_normal_detach(process)) {
        model->stopped |= process_was_detached(process);
        return;
    }
    const char *cause = stop->reason == EXP_STOP_DURATION     ? "the end of the span given with -t"
                        : stop->reason == EXP_STOP_SIZE_LIMIT ? "the size limit given with -L"
                        : stop->reason == EXP_STOP_REQUESTED  ? "the program asked for it"
                        : stop->reason == EXP_STOP_ABANDONED  ? "collect was killed"
                                                              : strerror((int)stop->error);
    model->stopped = true;
    model_warn(model, "stopped", true,
               "recording stopped at %s (%s); what is shown as leaked was live at stop",
               text_duration(stop->time - MIN(stop->time, start_time)).text, cause);
}

static void warn_of_options(struct model *model, const struct exp_process *process)
{
    char *range = process_size_range(process);
    if (range)
        model_warn(model, "size_range", true, "only the sizes given with -H %s were recorded",
                   range);
    if (exp_has_parameter(process, "H", "off") && !exp_stats_is_all(process))
        model_warn(model, "no_heap", true, "the heap was not traced (-H off)");
    else if (process->has_started && !process->running && !process->format_version &&
             !exp_find_data_file(process, EXP_HEAP_FILE))
        model_warn(model, "no_heap", true, "the heap was not traced: record with -H on");
    free(range);
    if (process_was_paused(process))
        model_warn(model, "paused", true,
                   "recording was paused; allocations made meanwhile are missing");
    if (process->sample_bytes)
        model_warn(model, "sampled", false,
                   "allocations were sampled, once in %s on average: figures are estimates",
                   text_bytes(process->sample_bytes).text);
}

static void warn_of_process(struct model *model, const struct exp_process *process,
                            uint64_t start_time)
{
    for (size_t i = 0; i < process->log_count; i++)
        if (strcmp(process->log[i]->name, "event") == 0)
            warn_of_event(model, process->log[i]);
    if (process->stop.reason)
        warn_of_stop(model, process, start_time);
    warn_of_options(model, process);

    /* Our heap module inside gprofng's collector has flags, and does record the old address. */
    const struct exp_data_file *profile = exp_find_data_file(process, EXP_HEAP_FILE);
    const struct exp_layout *layout = profile ? exp_find_layout(profile, EXP_PACKET_HEAP) : NULL;
    if (layout && !process->format_version && !exp_bind_heap(layout).flags)
        model_warn(model, "gprofng_realloc", true,
                   "gprofng records no old address for realloc, so a block that moved stays live: "
                   "leaks and the peak may be too high");
    if (!process->running && process_has_event(process, "jvm_start") &&
        !process_has_event(process, "jvm_end"))
        model_warn(model, "java_uncollected", true,
                   "a JVM did not shut down in order, so no last collection ran: Java objects "
                   "shown as leaked include garbage that was not yet collected");
    if (!process->has_control && process->has_started && process->control.end == EXP_END_UNKNOWN)
        model_warn(model, "unclosed", true,
                   "a process's log has no end: it was killed, or is still running");
}

/* The first process goes on in the later images that have its pid and descend by exec alone. */
static const struct exp_process *last_image_of_first(const struct experiment *experiment)
{
    const struct exp_process *last = experiment->processes[0];
    for (size_t i = 1; i < experiment->process_count; i++) {
        const struct exp_process *image = experiment->processes[i];
        if (last->control.end == EXP_END_EXEC && image->pid == last->pid &&
            image->control.start_time >= last->control.end_time && !strpbrk(image->lineage, "fC"))
            last = image;
    }
    return last;
}

static void warn_of_unknown_ends(struct model *model, const struct experiment *experiment)
{
    const struct exp_process *program = last_image_of_first(experiment);
    if (program->has_control && program->control.end == EXP_END_UNKNOWN && !program->running &&
        !experiment->is_supervised && !process_was_detached(program))
        model_warn(model, "unknown_end", true,
                   "%s: how the program ended is not known: it did not exit, and collect did not "
                   "see it end. What is shown as leaked was live at its last event",
                   experiment->path);
    for (size_t i = 0; i < experiment->process_count && !experiment->running; i++) {
        const struct exp_process *process = experiment->processes[i];
        if (process->is_out_of_sight && process->control.end == EXP_END_UNKNOWN &&
            !process_was_detached(process))
            model_warn(model, "live", true,
                       "the experiment may still be being recorded, in a PID namespace or on a "
                       "machine that cannot be seen from here");
    }
}

static void warn_of_tree(struct model *model, const struct exp_tree *tree)
{
    if (tree->unfollowed)
        model_warn(model, "unfollowed", true, "%s child process%s not followed (-F)",
                   text_count(tree->unfollowed).text, tree->unfollowed == 1 ? " was" : "es were");
    if (tree->failed)
        model_warn(model, "failed_children", true, "%s process%s could not be recorded: %s",
                   text_count(tree->failed).text, tree->failed == 1 ? "" : "es",
                   strerror((int)tree->failed_error));
}

void warn_of_experiment(struct model *model, const struct experiment *experiment,
                        uint64_t start_time)
{
    if (experiment->running)
        model_warn(model, "live", true,
                   "the experiment is still being recorded; what is live now counts as leaked");
    uint64_t lost = 0;
    for (size_t i = 0; i < experiment->process_count; i++) {
        warn_of_process(model, experiment->processes[i], start_time);
        lost += experiment->processes[i]->control.lost_events;
    }
    if (lost)
        model_warn(model, "lost_events", true, "%s: %s event%s lost", experiment->path,
                   text_count(lost).text, lost == 1 ? " was" : "s were");
    if (experiment->tree) {
        warn_of_unknown_ends(model, experiment);
        warn_of_tree(model, experiment->tree);
    }
    warn_of_damage(model, experiment);
}

void warn_of_damage(struct model *model, const struct experiment *experiment)
{
    for (size_t i = 0; i < experiment->damage.list.count; i++)
        model_warn(model, "damage", true, "%s", experiment->damage.list.items[i]);
}
