/* The totals, the largest process, and the sizes of what was allocated and leaked. */
#include "analyzer/support/text.h"
#include "analyzer/views/totals.h"

#include <stdlib.h>
#include <sys/param.h>

/* Class 0 holds the size 0; class n those from 2^(n-1) to below 2^n. */
enum { SIZE_CLASSES = 65 };

struct sizes {
    struct amount classes[SIZE_CLASSES];
    uint64_t smallest, largest;
};

struct heapstat {
    enum exp_kind kind;
    struct sizes allocated, leaked;
};

static void add_size(struct sizes *sizes, uint64_t size, struct amount amount)
{
    amount_add(&sizes->classes[size ? 64 - __builtin_clzll(size) : 0], amount);
    sizes->smallest = MIN(sizes->smallest, size);
    sizes->largest = MAX(sizes->largest, size);
}

static void note_change(void *context, const struct model_event *event)
{
    struct heapstat *heapstat = context;
    if (event->kind == heapstat->kind && event->change == CHANGE_ALLOCATED)
        add_size(&heapstat->allocated, event->size, event->amount);
    else if (event->kind == heapstat->kind && event->change == CHANGE_LEAKED)
        add_size(&heapstat->leaked, event->size, amount_negated(event->amount));
}

static void *prepare_heapstat(struct report *report)
{
    struct heapstat *heapstat = mem_zeroed(1, sizeof *heapstat);
    heapstat->kind = report->kind;
    heapstat->allocated.smallest = heapstat->leaked.smallest = UINT64_MAX;
    model_observe(report->model,
                  (struct model_observer){.changed = note_change, .context = heapstat});
    return heapstat;
}

static void show_largest_process(struct report *report)
{
    const struct model_process *largest = NULL;
    for (size_t i = 0; i < report->model->process_count; i++) {
        const struct model_process *process = &report->model->processes[i];
        if (!largest || process->levels[report->kind].peak > largest->levels[report->kind].peak)
            largest = process;
    }
    if (!largest)
        return;
    const struct level *level = &largest->levels[report->kind];
    struct json *json = &report->output.json;
    if (report->output.format == FORMAT_JSON) {
        json_begin_object(json, "largest_process");
        json_unsigned(json, "pid", largest->pid);
        json_unsigned(json, "own_peak_bytes", level->peak);
        json_real(json, "own_peak_time", (double)level->peak_time / 1e9);
        json_end_object(json);
    } else if (report->output.format == FORMAT_TEXT) {
        fprintf(report->output.file, "  Largest process: pid %u, with %s bytes at %s\n",
                largest->pid, text_count(level->peak).text, text_duration(level->peak_time).text);
    }
}

static void show_extremes(struct report *report, const char *name, const struct sizes *sizes,
                          uint64_t bytes)
{
    struct json *json = &report->output.json;
    if (sizes->smallest > sizes->largest)
        return;
    if (report->output.format == FORMAT_JSON) {
        json_begin_object(json, name);
        json_unsigned(json, "smallest", sizes->smallest);
        json_unsigned(json, "largest", sizes->largest);
        json_end_object(json);
    } else if (report->output.format == FORMAT_TEXT) {
        fprintf(report->output.file, "  %s bytes %s, in sizes from %s to %s\n",
                text_count(bytes).text, name, text_count(sizes->smallest).text,
                text_count(sizes->largest).text);
    }
}

static void show_histogram(struct report *report, const struct heapstat *heapstat)
{
    static const struct column columns[] = {
        {"min_size", "From", COLUMN_COUNT},
        {"max_size", "To", COLUMN_COUNT},
        {"allocs", "Allocations", COLUMN_COUNT},
        {"bytes", "Allocated", COLUMN_BYTES},
        {"leaked_blocks", "Leaked blocks", COLUMN_COUNT},
        {"leaked_bytes", "Leaked", COLUMN_BYTES},
    };
    struct table *table =
        table_begin(&report->output, "sizes", "By size in bytes", columns, COUNT_OF(columns));
    for (unsigned i = 0; i < SIZE_CLASSES; i++) {
        struct account account = {.allocated = heapstat->allocated.classes[i],
                                  .leaked = heapstat->leaked.classes[i]};
        struct figures figures = account_figures(&account, 0);
        if (!figures.allocs && !figures.leaked_blocks)
            continue;
        uint64_t least = i ? UINT64_C(1) << (i - 1) : 0;
        table_number(table, least);
        table_number(table, i ? least * 2 - 1 : 0);
        table_number(table, figures.allocs);
        table_number(table, figures.bytes);
        table_number(table, figures.leaked_blocks);
        table_number(table, figures.leaked_bytes);
    }
    table_end(table);
}

static bool show_heapstat(struct report *report, void *state, struct exp_error *error)
{
    (void)error;
    const struct heapstat *heapstat = state;
    if (report->output.format == FORMAT_JSON) {
        totals_json(report);
    } else if (report->output.format == FORMAT_TEXT) {
        output_section(&report->output, "Heap statistics");
        totals_print(report);
        output_section(&report->output, NULL);
    }
    show_largest_process(report);
    show_extremes(report, "allocated", &heapstat->allocated, report->totals.bytes);
    show_extremes(report, "leaked", &heapstat->leaked, report->totals.leaked_bytes);
    show_histogram(report, heapstat);
    return true;
}

ANALYZER_VIEW(heapstat, .name = "heapstat", .summary = "the totals, and a histogram of sizes",
              .prepare = prepare_heapstat, .show = show_heapstat, .release = free);
