#include "analyzer/query/lost.h"

#include "analyzer/query/interpreter_losses.h"
#include "experiments/base/number_text.h"

#include <stdlib.h>

struct reason {
    const char *code, *text;
};

static const struct reason gap_reasons[GAP_COUNT] = {
    [GAP_NONE] = {"no_process", "no selected process ran at this moment"},
    [GAP_FOREIGN] = {"foreign", "another tool made this recording; record with collect"},
    [GAP_NO_HEAP] = {"no_heap", "the heap was not traced; record with -H on"},
    [GAP_SAMPLED] = {"sampled", "only a sample was recorded; record without --sample"},
    [GAP_SIZE_RANGE] = {"size_range", "only some sizes were recorded; record with -H on"},
    [GAP_PAUSED] = {"paused", "the recording was paused; record all of the run"},
    [GAP_LOST_EVENTS] = {"lost_events", "the recording lacks events; see the warnings"},
    [GAP_UNSEEN_ALLOCATOR] = {"unseen_allocator",
                              "some blocks were allocated unseen; see the warnings"},
    [GAP_DAMAGED_EXPERIMENT] = {"damage", "the experiment is damaged; record again"},
    [GAP_NO_TRACE] = {"live_only", "live statistics keep no frees; record with -H on"},
    [GAP_JVM] = {"jvm", "a JVM uses its agent's unrecorded blocks; record without -j on"},
    [GAP_ATTACHED] = {"attached",
                      "unknown blocks from before the attach may hold any; record from the start"},
    [GAP_SCAN_OFF] = {"scan_off", "no snapshot was asked for; record with --scan on"},
    [GAP_STOPPED] = {"stopped", "the recording stopped early; use --scan on, and a marker (-l)"},
    [GAP_RUNNING] = {"running", "the process still runs; use --scan on, and a marker (-l)"},
    [GAP_WINDOW] = {"window", "no snapshot is of this moment; use --scan on, and a marker (-l)"},
    [GAP_KILLED] = {"killed", "the process was killed; use --scan on, and a marker (-l) before"},
    [GAP_EXEC] = {"exec", "the process called exec; use --scan on, and a marker (-l) before"},
    [GAP_SHORT_LIVED] = {"short_lived", "short-lived children need collect --scan on"},
    [GAP_UNANSWERED] = {"unanswered", "collect was gone at the exit, was not asked, or ran out of "
                                      "descriptors (ulimit -Hn); record again"},
    [GAP_DAMAGED_SNAPSHOT] = {"damaged_snapshot", "the snapshot is damaged; record again"},
    [GAP_HERITAGE] = {"heritage", "what a forked child inherited is not known; record and open "
                                  "all processes, with -H on"},
    [GAP_TOO_MANY] = {"too_many", "there are more than 2^31 blocks or 2^32 pointers"},
};

static const struct reason refusal_reasons[EXP_SCAN_OUTCOME_COUNT] = {
    [EXP_SCAN_TAKEN] = {"refused", "collect took no snapshot, for a reason of a later version"},
    [EXP_SCAN_TOO_LARGE] = {"too_large",
                            "the process is too big for the default; record with --scan on"},
    [EXP_SCAN_UNREADABLE] = {"unreadable", "collect may not read the process; allow it ptrace"},
    [EXP_SCAN_NOT_HELD] = {"not_held", "collect may not stop the threads; allow it ptrace"},
    [EXP_SCAN_NOT_WRITTEN] = {"not_written", "the snapshot could not be written; make room"},
    [EXP_SCAN_TRACED] = {"traced", "a debugger or tracer has the threads; record without it"},
    [EXP_SCAN_IN_HOOK] = {"in_allocator",
                          "a thread stayed inside the allocator; set a marker (-l)"},
    [EXP_SCAN_RAN_ON] = {"ran_on", "a thread did not stop; try again, or at a marker (-l)"},
    [EXP_SCAN_TOO_WIDE] = {"too_wide",
                           "over 4 TiB of addresses are in use; build without a sanitizer"},
};

static const struct reason *reason_for(enum gap gap, const struct exp_scan_header *refusal)
{
    if (gap != GAP_REFUSED)
        return &gap_reasons[gap];
    return &refusal_reasons[refusal->outcome < EXP_SCAN_OUTCOME_COUNT ? refusal->outcome : 0];
}

const char *gap_code(enum gap gap, const struct exp_scan_header *refusal)
{
    return reason_for(gap, refusal)->code;
}

char *gap_explained(enum gap gap, const struct exp_scan_header *refusal)
{
    const char *text = reason_for(gap, refusal)->text;
    return gap == GAP_REFUSED && refusal->error
               ? mem_format("%s (%s)", text, strerror((int)refusal->error))
               : mem_string(text);
}

static bool needs_classes(const struct process_scan *scan)
{
    return scan->leaked_blocks && scan->gap != GAP_EXEC;
}

static bool lacks_more(const struct process_scan *a, const struct process_scan *b)
{
    if (needs_classes(a) != needs_classes(b))
        return needs_classes(a);
    return b->gap == GAP_EXEC || a->leaked_blocks > b->leaked_blocks;
}

struct scan_coverage scan_coverage_of(const struct model *model)
{
    static const struct process_scan no_process;
    struct scan_coverage coverage = {.lacking = &no_process};
    for (size_t i = 0; i < model->process_count; i++) {
        const struct model_process *process = &model->processes[i];
        const struct process_scan *scan = &process->scan;
        if (process->hidden)
            continue;
        if (!scan->has_classes) {
            coverage.unscanned += needs_classes(scan);
            if (scan->gap && (!coverage.lacking->gap || lacks_more(scan, coverage.lacking)))
                coverage.lacking = scan;
            continue;
        }
        coverage.first_scanned = coverage.scanned++ ? coverage.first_scanned : process;
        coverage.outdated = scan->gap && !coverage.outdated ? process : coverage.outdated;
        coverage.longest_pause = MAX(coverage.longest_pause, scan->header.pause);
        coverage.may_hide_losses |= !scan->is_cleared;
        coverage.has_low_doubts |= scan->has_low_doubts;
    }
    if (coverage.scanned && !coverage.unscanned)
        coverage.lacking = NULL;
    return coverage;
}

char *missing_classes_explained(const struct findings *found)
{
    if (found->kind != EXP_KIND_MALLOC)
        return mem_string("only malloc memory has classes");
    const struct process_scan *lacking = scan_coverage_of(found->model).lacking;
    return lacking ? gap_explained(lacking->gap, &lacking->refusal) : mem_string("");
}

char *snapshot_moment(const struct model *model, const struct model_process *process)
{
    const struct model_experiment *experiment = &model->experiments[process->experiment];
    if (!process->scan.header.marker)
        return mem_string("the exit");
    const char *label = "";
    for (size_t i = 0; i < experiment->marker_count; i++)
        if (experiment->markers[i].time == process->scan.time)
            label = experiment->markers[i].label;
    return mem_format("the marker '%s' at %s", label, text_duration(process->scan.time).text);
}

struct figures site_structure_figures(const struct model *model, const struct site *site)
{
    struct figures figures = model_site_figures(model, site);
    const struct lost_structures *heads = &site_extras(model, site)->heads;
    figures.lost_bytes = heads->bytes;
    figures.lost_blocks = heads->blocks;
    figures.indirectly_lost_bytes = heads->hanging_bytes;
    return figures;
}

static void note_interpreter_losses(struct findings *found)
{
    struct interpreter_losses losses = interpreter_losses_of(found);
    if (!losses.name)
        return;
    char *text = mem_format("%s of what is lost is %s's own, which it drops as it exits; valgrind "
                            "reports the same. To ask before that, use --scan on and a marker (-l)",
                            text_bytes(losses.bytes).text, losses.name);
    model_note(found->model, "interpreter_exit", text);
    free(text);
}

bool much_is_possibly_lost(const struct figures *totals)
{
    /* Less is usual: glibc's own tables of threads and libraries are possibly lost. */
    return totals->possibly_lost_bytes > totals->leaked_bytes / 100;
}

static void note_if_low_addresses(struct findings *found)
{
    if (found->totals.possibly_lost_bytes && scan_coverage_of(found->model).has_low_doubts)
        model_note(found->model, "low_addresses",
                   "more may be lost: the heap lies below 4 GiB, as in a program built without "
                   "-pie, where a plain number can pass for a pointer. A block that one points "
                   "into is possibly lost; leaks --sort possibly_lost_bytes lists those");
}

void note_losses(struct findings *found)
{
    note_interpreter_losses(found);
    note_if_low_addresses(found);
}

void note_hidden_losses(struct findings *found)
{
    if (much_is_possibly_lost(&found->totals))
        note_if_low_addresses(found);
}

void warn_of_classes(struct findings *found)
{
    struct model *model = found->model;
    struct scan_coverage coverage = scan_coverage_of(model);
    char *reason = missing_classes_explained(found);
    if (!found->totals.has_classes)
        model_warn(model, "no_snapshot", true, "what is lost is not known: %s", reason);
    else if (coverage.unscanned)
        model_warn(model, "unscanned", true, "what %s process%s lost is not known: %s",
                   text_count(coverage.unscanned).text, coverage.unscanned == 1 ? "" : "es",
                   reason);
    free(reason);
    if (!found->totals.has_classes || !coverage.outdated)
        return;
    const struct process_scan *scan = &coverage.outdated->scan;
    char *moment = snapshot_moment(model, coverage.outdated);
    model_warn(
        model, "earlier_snapshot", true,
        "the classes are those at %s, and later blocks have none (%s); --at shows that moment",
        moment, gap_code(scan->gap, &scan->refusal));
    free(moment);
}

void warn_of_unjudged_frees(struct model *model)
{
    for (size_t i = 0; i < model->process_count; i++) {
        const struct model_process *process = &model->processes[i];
        if (process->gap_in_frees && !process->hidden)
            model_warn(model, "unjudged_frees", true, "double and invalid frees are not known: %s",
                       gap_reasons[process->gap_in_frees].text);
    }
    if (!model->own_operators)
        return;
    char *text = mem_format("%s has its own operator new or delete, which may use any allocator, "
                            "so mismatched frees are not reported",
                            model->own_operators);
    model_note(model, "own_operators", text);
    free(text);
}
