#include "analyzer/query/caveats.h"

#include "analyzer/query/folding.h"
#include "analyzer/query/outside_heap.h"
#include "experiments/base/number_text.h"

#include <stdlib.h>

static void warn_of_cut_stacks(struct model *model, enum exp_kind kind)
{
    static const struct {
        enum stack_flag flag;
        const char *code, *fault;
    } cuts[] = {
        {STACK_TRUNCATED, "truncated_stacks",
         "a stack truncated at the depth limit (collect --depth)"},
        {STACK_UNWIND_FAILED, "failed_stacks", "a stack that is cut where unwinding failed"},
        {STACK_MISSING, "missing_stacks", "a stack that is missing from the experiment"},
    };
    struct figures sums[COUNT_OF(cuts)] = {0};
    for (size_t i = 0; i < model->site_count; i++) {
        const struct site *site = &model->sites[i];
        for (size_t cut = 0; site->kind == kind && cut < COUNT_OF(cuts); cut++) {
            if (model->tree.nodes[site->stack].flags & cuts[cut].flag) {
                struct figures figures = model_site_figures(model, site);
                figures_add(&sums[cut], &figures);
            }
        }
    }
    for (size_t cut = 0; cut < COUNT_OF(cuts); cut++) {
        if (!sums[cut].allocs)
            continue;
        struct figures totals = model_totals(model, kind);
        model_warn(model, cuts[cut].code, false,
                   "%s allocation%s (%s of all, %s of the bytes) %s %s",
                   text_count(sums[cut].allocs).text, text_plural(sums[cut].allocs),
                   text_share(sums[cut].allocs, totals.allocs).text,
                   text_share(sums[cut].bytes, totals.bytes).text,
                   sums[cut].allocs == 1 ? "has" : "have", cuts[cut].fault);
    }
}

/* Not for the runtimes that give script frames: they keep their frame pointers. */
static void note_guessed_stacks(struct model *model, enum exp_kind kind)
{
    uint32_t flags = 0;
    for (size_t i = 0; i < model->site_count; i++) {
        uint32_t own = model->tree.nodes[model->sites[i].stack].flags;
        flags |= model->sites[i].kind == kind && (own & STACK_GUESSED) ? own : 0;
    }
    if (flags && !(flags & STACK_HAS_SCRIPT))
        model_note(model, "guessed_stacks",
                   "some stacks pass through code without unwind tables, whose callers are guessed "
                   "from frame pointers");
}

static void warn_of_statistics(struct model *model)
{
    const struct selection *selection = model->selection;
    bool has_moment = selection->from || model->experiments[0].window.to != EXP_TIME_NEVER;
    if (selection->size || selection->threads.count)
        model_warn(model, "unfiltered", true,
                   "live statistics cannot be filtered by size or thread");
    if (model_has_history(model) &&
        (model->process_count > model->experiment_count || selection_hides_blocks(selection)))
        model_note(model, "noted_peak",
                   "the peak is the highest total in the history that collect saves now and then, "
                   "and may miss a brief one");
    if (has_moment && !model_has_history(model))
        model_warn(model, "unfiltered", true,
                   "these live statistics have no history, so --at, --from and --to do not apply");
    else if (has_moment)
        model_note(model, "noted_levels",
                   selection->from ? "times are rounded down to an entry of the history, and "
                                     "each stack shows its net gain since --from"
                                   : "the time is rounded down to an entry of the history");
}

static void warn_of_selection(struct model *model, enum exp_kind kind)
{
    const struct selection *selection = model->selection;
    const struct model_experiment *first = &model->experiments[0];
    if (first->window.to != EXP_TIME_NEVER && !model_is_cut(model))
        model_warn(model, "past_end", false, "the recording ends at %s, before %s",
                   text_duration(first->duration).text, text_duration(first->window.to).text);
    else if (selection->at && first->window.to == EXP_TIME_NEVER && !model->running)
        model_warn(model, "past_end", false, "the recording has ended, so nothing is live now");
    else if ((selection_hides_blocks(selection) || selection->processes.count) &&
             !model_totals(model, kind).allocs)
        model_warn(model, "no_match", false, "no allocation passes the filters");
    if (model->from_statistics)
        warn_of_statistics(model);
}

void warn_of_kind(struct model *model, enum exp_kind kind)
{
    const struct ledger *ledger = &model->ledgers[kind];
    warn_of_selection(model, kind);
    warn_of_outside_heap(model, kind);
    warn_of_cut_stacks(model, kind);
    note_guessed_stacks(model, kind);
    for (size_t i = 0; kind == EXP_KIND_MALLOC && i < model->process_count; i++)
        if (model->processes[i].scan.has_unknown_allocator)
            model_warn(model, "unknown_allocator", false,
                       "it is not known which memory is the allocator's, so old pointers in freed "
                       "blocks may hide lost ones");
    if (ledger->unexpected_frees)
        model_warn(model, "unknown_frees", false,
                   "%s free%s of an unknown address: allocated unseen, or freed twice",
                   text_count(ledger->unexpected_frees).text,
                   text_plural(ledger->unexpected_frees));
    if (ledger->doubly_allocated)
        model_warn(
            model, "doubly_allocated", false,
            "%s allocation%s at an address that was still live; the older block counts as freed",
            text_count(ledger->doubly_allocated).text, text_plural(ledger->doubly_allocated));
    if (model->experiment_count > 1)
        model_warn(model, "upper_bound", false,
                   "the peak is the sum of the peaks of %zu %s: an upper bound",
                   model->experiment_count,
                   model->experiments[0].rank == EXP_NO_RANK ? "experiments" : "ranks");
}

void warn_of_symbols(struct model *model)
{
    const char *problem;
    for (size_t i = 0; (problem = sym_problem(model->tree.symbolizer, i)); i++)
        model_warn(model, "symbols", false, "%s", problem);
}

void warn_of_default_kind(struct model *model, enum exp_kind kind)
{
    if (kind == EXP_KIND_MALLOC && model_usual_kind(model) == EXP_KIND_JAVA && !model->followed &&
        model_totals(model, EXP_KIND_JAVA).allocs)
        model_warn(model, "other_kind", false,
                   "this is malloc memory, and not the Java objects that the summary shows: give "
                   "--kind java for those, or --kind malloc to go without this warning");
}

void warn_of_easy_pass(struct model *model, enum exp_kind kind)
{
    for (size_t i = 0; i < model->experiment_count; i++) {
        const struct model_process *killed = model_killed_program(model, i);
        if (killed)
            model_warn(model, "killed", true, "%s: the program was ended by signal %d",
                       model->experiments[i].path, killed->end_status);
    }
    if (model_totals(model, kind).allocs)
        return;
    if (kind == EXP_KIND_JAVA)
        model_warn(model, "no_match", false,
                   "there are no Java objects: record with collect -j on");
    else if (kind == EXP_KIND_POOL)
        model_warn(model, "no_match", false,
                   "there are no pool blocks: the program reports them with heapledger_pool_alloc");
    else if (model_has_warning(model, "other_kind"))
        model_warn(model, "no_match", false, "there is no %s memory to check", kind_names[kind]);
}

void warn_of_missing_readings(struct model *model, bool fails_check)
{
    model_warn(model, "no_samples", fails_check,
               "there is no reading of resident memory%s; collect takes them unless given -S off",
               model->selection->at ? " of a process that ran at that moment" : "");
}

/* -1 if it is not known. */
static int exit_status(const struct model *model, size_t experiment)
{
    const struct model_process *last = model_program_end(model, experiment);
    return last && last->end == EXP_END_EXIT ? last->end_status : -1;
}

/* That of the first experiment that failed. */
static int joint_exit_status(const struct model *model)
{
    int status = -1;
    for (size_t i = 0; status <= 0 && i < model->experiment_count; i++)
        status = MAX(status, exit_status(model, i));
    return status;
}

void warn_of_exit_status(struct model *model, const struct model *baseline)
{
    int status = joint_exit_status(model), expected = baseline ? joint_exit_status(baseline) : -1;
    if (status >= 0 && expected >= 0 && status != expected)
        model_warn(model, "exit_status", true,
                   "the program exited with status %d and the baseline's with %d, so they may not "
                   "have done the same work",
                   status, expected);
    else if (status > 0)
        model_warn(model, "exit_status", false,
                   "the program exited with status %d, so it may not have done all its work",
                   status);
}

static void note_inlined_away(struct model *model, const struct source_frame *frame)
{
    char *text = mem_format("the code of %s was inlined into its standard library's, and only "
                            "debug information tells them apart: rebuild it with -g",
                            basename(frame->object));
    model_note(model, "inlined", text);
    free(text);
}

void note_if_nameless(struct model *model, const struct source_frame *frame)
{
    if (frame->object && !frame->file && frame_is_library(frame))
        note_inlined_away(model, frame);
    if (frame->function || !frame->object)
        return;
    const char *problem;
    for (size_t i = 0; (problem = sym_problem(model->tree.symbolizer, i)); i++)
        if (strstr(problem, frame->object))
            return;
    char *text =
        mem_format("%s is stripped. For names, install its debug symbols (on Debian, "
                   "PACKAGE-dbgsym), put them on HEAPLEDGER_DEBUG_PATH or name their server in "
                   "DEBUGINFOD_URLS, and run analyzer again; or rebuild it with -g",
                   basename(frame->object));
    model_note(model, "stripped", text);
    free(text);
}
