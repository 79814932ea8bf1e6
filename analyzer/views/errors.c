/* Wrong frees, with the stacks that are known. */
#include "analyzer/output/frames.h"
#include "analyzer/query/callers.h"
#include "analyzer/query/lost.h"
#include "analyzer/query/wrong_frees.h"
#include "analyzer/views/stack_text.h"
#include "analyzer/views/view.h"

#include <inttypes.h>
#include <stdlib.h>

enum { USUAL_ERRORS = 10 };

static const char *const step_keys[STEP_COUNT] = {"allocation", "first_free", "free"};

static void *prepare(const struct report *report)
{
    report->found->model->judges_every_free = true;
    return NULL;
}

static const char *call_name(const struct free_call *call)
{
    return call->entry ? entry_point_name(call->entry) : NULL;
}

static void print_call(const struct report *report, const char *deed, const struct free_call *call)
{
    if (!call_name(call))
        return;
    fprintf(report->output->file, "     %s by %s%s\n", deed, call_name(call),
            call->stack ? " at" : "");
    if (call->stack)
        stack_print(report, call->stack, false);
}

static void print_error(const struct report *report, const struct wrong_free *wrong, size_t rank)
{
    FILE *file = report->output->file;
    fprintf(file, "\n#%-3zu %s of ", rank, fault_title(wrong->fault));
    if (wrong->offset)
        fprintf(file, "an address %s inside ", text_bytes(wrong->offset).text);
    if (wrong->calls[STEP_ALLOCATION].entry)
        fprintf(file, "a block of %s", text_bytes(wrong->block_size).text);
    else if (wrong->fault == FAULT_DOUBLE)
        fputs("an inherited block", file);
    else
        fprintf(file, "0x%" PRIx64 ", which was never allocated", wrong->address);
    if (wrong->count > 1)
        fprintf(file, "; %s times, first", text_count(wrong->count).text);
    fprintf(file, " at %s in thread %" PRIu32 "\n", text_duration(wrong->time).text, wrong->thread);
    print_call(report, "allocated", &wrong->calls[STEP_ALLOCATION]);
    print_call(report, "freed", &wrong->calls[STEP_FIRST_FREE]);
    print_call(report, wrong->fault == FAULT_DOUBLE ? "freed again" : "freed",
               &wrong->calls[STEP_WRONG_FREE]);
}

static void print_errors(const struct report *report, const struct wrong_free *errors, size_t count)
{
    struct model *model = report->found->model;
    output_section(report->output, "Wrong frees");
    uint64_t total = model_wrong_frees(model);
    if (total)
        fprintf(report->output->file, "  %s in all\n", text_count(total).text);
    else
        fputs("  None was found.\n", report->output->file);
    for (size_t i = 0; i < count; i++)
        print_error(report, &errors[i], i + 1);
}

static void json_calls(struct json *json, struct call_tree *tree, const struct wrong_free *wrong)
{
    for (enum free_step step = 0; step < STEP_COUNT; step++) {
        if (!wrong->calls[step].stack)
            continue;
        json_begin_object(json, step_keys[step]);
        json_stack(json, tree, wrong->calls[step].stack);
        json_end_object(json);
    }
}

static void write_table(const struct report *report, const struct wrong_free *errors, size_t count)
{
    static const struct column columns[] = {
        {"error", NULL, COLUMN_TEXT},
        {"count", NULL, COLUMN_COUNT},
        {"pid", NULL, COLUMN_NUMBER},
        {"thread", NULL, COLUMN_NUMBER},
        {"time", NULL, COLUMN_DURATION},
        {"address", NULL, COLUMN_ADDRESS},
        {"block_bytes", NULL, COLUMN_BYTES},
        {"block_offset", NULL, COLUMN_BYTES},
        {"allocated_by", NULL, COLUMN_TEXT},
        {"freed_by", NULL, COLUMN_TEXT},
        PLACE_COLUMNS,
    };
    struct model *model = report->found->model;
    struct table *table = table_begin(report->output, "errors", NULL, columns, COUNT_OF(columns));
    for (const struct wrong_free *wrong = errors; wrong < errors + count; wrong++) {
        const struct free_call *allocation = &wrong->calls[STEP_ALLOCATION];
        table_text(table, fault_name(wrong->fault));
        table_number(table, wrong->count);
        table_number(table, model->processes[wrong->process].pid);
        table_number(table, wrong->thread);
        table_number(table, wrong->time);
        table_number(table, wrong->address);
        table_number_if(table, allocation->entry, wrong->block_size);
        table_number_if(table, allocation->entry, wrong->offset);
        table_text(table, call_name(allocation));
        table_text(table, call_name(&wrong->calls[STEP_WRONG_FREE]));
        if (report->output->format == FORMAT_JSON)
            json_calls(&report->output->json, &model->tree, wrong);
        struct source_frame place = frame_at(wrong_free_culprit(report->found, wrong).place);
        table_place(table, &place, true);
    }
    table_end(table);
}

static bool show_errors(const struct report *report, void *state, struct exp_error *error)
{
    (void)state;
    (void)error;
    struct model *model = report->found->model;
    warn_of_unjudged_frees(model);
    totals_begin(report->found, report->output);
    struct wrong_free *errors = wrong_frees_ranked(model);
    size_t shown = report_limit(report, model->wrong_free_count, USUAL_ERRORS);
    (report->output->format == FORMAT_TEXT ? print_errors : write_table)(report, errors, shown);
    for (size_t i = 0; i < shown; i++)
        if (!errors[i].calls[STEP_WRONG_FREE].stack)
            model_note(model, "free_stacks",
                       "record with collect --free-stacks on to see where the frees were called");
    report_omitted(report, model->wrong_free_count - shown, "error", "errors");
    free(errors);
    return true;
}

ANALYZER_VIEW(errors, .name = "errors", .summary = "double, invalid and mismatched frees",
              .default_kind = SHOWS_ALL_KINDS, .prepare = prepare, .show = show_errors);
