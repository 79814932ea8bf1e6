#include "analyzer/replay/scan_plan.h"

#include "analyzer/replay/attached.h"
#include "analyzer/replay/gaps.h"

#include <stdlib.h>

enum task { TASK_BASELINE, TASK_CLASSIFY };

struct appointment {
    uint64_t time;
    enum task task;
    size_t process;
    size_t snapshot;
};

struct planned {
    uint64_t to; /* if not 0, its window ends here */
    struct exp_scan_list scans;
    char *fault;                   /* of that list, or NULL */
    struct classifier *classifier; /* from its beginning to its end */
    bool has_ended, has_baseline;
    size_t classified; /* 1 + the number of the last snapshot that was tried */
    size_t first_appointment, appointment_count;
};

struct scan_plan {
    struct model *model;
    struct experiment *experiment;
    uint64_t start_time;
    uint64_t from, to;         /* the window, on the packet clock */
    struct planned *processes; /* numbered like the experiment's */
    size_t process_count;
    struct appointment *appointments; /* in time order */
    size_t appointment_count, next;
    size_t *by_process; /* their numbers */
};

static uint64_t absolute(uint64_t start_time, uint64_t time)
{
    return start_time + MIN(time, EXP_TIME_NEVER - start_time);
}

struct scan_plan *scan_plan_create(struct model *model, struct experiment *experiment,
                                   uint64_t start_time)
{
    const struct window *window = &model->experiments[model->experiment_count - 1].window;
    struct scan_plan *plan = mem_zeroed(1, sizeof *plan);
    *plan = (struct scan_plan){model, experiment, start_time, absolute(start_time, window->from),
                               .to = absolute(start_time, window->to)};
    return plan;
}

void scan_plan_destroy(struct scan_plan *plan)
{
    if (!plan)
        return;
    for (size_t i = 0; i < plan->process_count; i++) {
        free(plan->processes[i].scans.items);
        free(plan->processes[i].fault);
    }
    free(plan->processes);
    free(plan->appointments);
    free(plan->by_process);
    free(plan);
}

static void appoint(struct scan_plan *plan, struct appointment appointment)
{
    *MEM_APPEND(plan->appointments, plan->appointment_count) = appointment;
}

static uint64_t end_of(const struct scan_plan *plan, const struct exp_process *source)
{
    uint64_t own = plan->processes[source->index].to;
    return own ? own : plan->to;
}

/* The packets of a running process are known only up to the refresh. */
static bool is_within(const struct scan_plan *plan, const struct exp_process *source,
                      const struct exp_scan *scan)
{
    uint64_t time = scan->header.time;
    return time <= end_of(plan, source) &&
           (!source->running || time <= plan->experiment->refresh_time) &&
           (!source->stop.reason || time <= source->stop.time);
}

static bool has_scan_listener(const struct model *model)
{
    for (size_t i = 0; i < model->listener_count; i++)
        if (model->listeners[i].scanned)
            return true;
    return false;
}

static void plan_snapshots(struct scan_plan *plan, const struct exp_process *source)
{
    struct planned *own = &plan->processes[source->index];
    if (own->has_ended || !selection_has_process(plan->model->selection, source) ||
        !exp_has_parameter(source, "scan", NULL) || gap_in_blocks(source))
        return;
    struct exp_error fault;
    free(own->fault);
    own->fault = exp_scans_list(source, &own->scans, &fault) ? NULL : mem_string(fault.message);
    size_t first = SIZE_MAX, last = SIZE_MAX;
    for (size_t i = 0; i < own->scans.count; i++) {
        const struct exp_scan *scan = &own->scans.items[i];
        if (scan->header.outcome == EXP_SCAN_TAKEN && is_within(plan, source, scan)) {
            first = first == SIZE_MAX && scan->header.time >= plan->from ? i : first;
            last = i;
        }
    }
    if (last == SIZE_MAX || last < own->classified)
        return;
    appoint(plan, (struct appointment){own->scans.items[last].header.time, TASK_CLASSIFY,
                                       source->index, last});
    if (first < last && !own->has_baseline && plan->model->selection->from &&
        has_scan_listener(plan->model))
        appoint(plan, (struct appointment){own->scans.items[first].header.time, TASK_BASELINE,
                                           source->index, first});
}

static int compare_appointments(const void *left, const void *right)
{
    const struct appointment *a = left, *b = right;
    return a->time != b->time ? (a->time > b->time ? 1 : -1) : (int)a->task - (int)b->task;
}

static void sort_appointments(struct scan_plan *plan)
{
    if (plan->appointment_count)
        qsort(plan->appointments, plan->appointment_count, sizeof *plan->appointments,
              compare_appointments);
    for (size_t i = 0; i < plan->appointment_count; i++)
        plan->processes[plan->appointments[i].process].appointment_count++;
    for (size_t i = 0, end = 0; i < plan->process_count; i++)
        plan->processes[i].first_appointment = end += plan->processes[i].appointment_count;
    plan->by_process = mem_resize(plan->by_process, plan->appointment_count, sizeof(size_t));
    for (size_t i = plan->appointment_count; i-- > 0;)
        plan->by_process[--plan->processes[plan->appointments[i].process].first_appointment] = i;
}

void scan_plan_renew(struct scan_plan *plan, struct family *family)
{
    struct exp_process **sources = plan->experiment->processes;
    while (plan->process_count < plan->experiment->process_count)
        (void)MEM_APPEND(plan->processes, plan->process_count);
    plan->appointment_count = plan->next = 0;
    for (size_t i = 0; i < plan->process_count; i++) {
        const struct member *member = family_member(family, sources[i]);
        plan->processes[i].to = member->ends_at_shutdown ? member->shutdown_time : 0;
        plan->processes[i].appointment_count = 0;
        if (!plan->model->ignores_snapshots)
            plan_snapshots(plan, sources[i]);
    }
    sort_appointments(plan);
}

uint64_t scan_plan_next_time(const struct scan_plan *plan)
{
    return plan->next < plan->appointment_count ? plan->appointments[plan->next].time
                                                : EXP_TIME_NEVER;
}

static void keep(struct scan_plan *plan, const struct appointment *appointment)
{
    struct planned *own = &plan->processes[appointment->process];
    if (!own->classifier)
        return;
    if (appointment->task == TASK_BASELINE) {
        own->has_baseline = true;
        classifier_show_baseline(own->classifier, &own->scans.items[appointment->snapshot]);
    } else {
        own->classified = appointment->snapshot + 1;
        classifier_classify(own->classifier, &own->scans.items[appointment->snapshot]);
    }
}

void scan_plan_reach(struct scan_plan *plan, uint64_t time)
{
    while (scan_plan_next_time(plan) < time)
        keep(plan, &plan->appointments[plan->next++]);
}

void scan_plan_begin_process(struct scan_plan *plan, struct member *member)
{
    plan->processes[member->source->index].classifier = classifier_create(plan->model, member);
}

/* Why there is no snapshot of the moment that the figures are of. */
static enum gap missing_snapshot(const struct scan_plan *plan, const struct exp_process *source,
                                 bool is_whole, struct process_scan *result)
{
    const struct planned *own = &plan->processes[source->index];
    bool is_cut = own->to || (!is_whole && plan->to != EXP_TIME_NEVER);
    enum gap gap =
        process_is_attached(source) && !result->has_classes ? GAP_ATTACHED : gap_in_blocks(source);
    if (gap)
        return gap;
    if (result->has_classes &&
        (!result->header.marker || result->header.time == end_of(plan, source)))
        return GAP_NONE;
    if (!exp_has_parameter(source, "scan", NULL) || exp_has_parameter(source, "scan", "off"))
        return GAP_SCAN_OFF;
    if (own->fault)
        return GAP_DAMAGED_SNAPSHOT;
    for (size_t i = own->scans.count; i-- > own->classified;) {
        if (own->scans.items[i].header.outcome != EXP_SCAN_TAKEN &&
            is_within(plan, source, &own->scans.items[i])) {
            result->refusal = own->scans.items[i].header;
            return GAP_REFUSED;
        }
    }
    if (is_cut)
        return GAP_WINDOW;
    if (source->stop.reason)
        return GAP_STOPPED;
    if (source->running)
        return GAP_RUNNING;
    if (source->control.end != EXP_END_EXIT)
        return source->control.end == EXP_END_EXEC ? GAP_EXEC : GAP_KILLED;
    bool is_short =
        source->control.end_time < source->control.start_time + EXP_SCAN_AUTO_NANOSECONDS;
    return is_short && exp_has_parameter(source, "scan", "auto") && plan->experiment->tree &&
                   source->pid != plan->experiment->processes[0]->pid
               ? GAP_SHORT_LIVED
               : GAP_UNANSWERED;
}

void scan_plan_end_process(struct scan_plan *plan, const struct exp_process *source, bool is_whole,
                           enum model_change change)
{
    struct planned *own = &plan->processes[source->index];
    /* The end of a process that was killed is its last event, which may be earlier. */
    for (size_t i = 0; is_whole && i < own->appointment_count; i++)
        if (plan->by_process[own->first_appointment + i] >= plan->next)
            keep(plan, &plan->appointments[plan->by_process[own->first_appointment + i]]);
    if (own->fault)
        classifier_warn_of_damage(own->classifier, own->fault);
    struct process_scan *result = classifier_end(own->classifier, change);
    result->time = result->header.time - MIN(result->header.time, plan->start_time);
    if (!result->gap)
        result->gap = missing_snapshot(plan, source, is_whole, result);
    own->classifier = NULL;
    own->has_ended = true;
}
