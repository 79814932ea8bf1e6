/* Calls per entry point, and the levels of each kind of memory. */
#include "analyzer/views/view.h"

static void show_calls(const struct report *report)
{
    static const struct column columns[] = {
        {"kind", "Kind", COLUMN_TEXT},
        {"function", "Entry point", COLUMN_TEXT},
        {"calls", "Calls", COLUMN_COUNT},
        {"failed", "Of them failed", COLUMN_COUNT},
    };
    struct table *table =
        table_begin(report->output, "calls", "Recorded calls", columns, COUNT_OF(columns));
    for (size_t kind = 0; kind < EXP_KIND_COUNT; kind++) {
        const struct ledger *ledger = &report->found->model->ledgers[kind];
        for (unsigned entry = 0; entry < ENTRY_POINT_LIMIT; entry++) {
            if (!ledger->calls[entry] && !ledger->failed_calls[entry])
                continue;
            table_text(table, kind_names[kind]);
            table_text(table, entry_point_name(entry));
            table_number(table, ledger->calls[entry] + ledger->failed_calls[entry]);
            table_number(table, ledger->failed_calls[entry]);
        }
    }
    table_end(table);
}

static void show_levels(const struct report *report)
{
    const struct column columns[] = {
        {"kind", "Kind", COLUMN_TEXT},
        {"final_bytes", "Final level", COLUMN_COUNT},
        {"peak_bytes", "High-water mark", COLUMN_COUNT},
        {"failed_calls", "Failed calls", COLUMN_COUNT},
        {"unknown_frees", "Unknown frees", COLUMN_COUNT},
        {"doubly_allocated", "Doubly allocated", COLUMN_COUNT},
        {"earlier_frees", model_attachment(report->found->model) ? "Earlier frees" : NULL,
         COLUMN_COUNT},
    };
    struct table *table =
        table_begin(report->output, "levels", "Levels in bytes, and irregular events", columns,
                    COUNT_OF(columns));
    for (enum exp_kind kind = 0; kind < EXP_KIND_COUNT; kind++) {
        const struct ledger *ledger = &report->found->model->ledgers[kind];
        struct figures totals = model_totals(report->found->model, kind);
        uint64_t failed = 0;
        for (unsigned entry = 0; entry < ENTRY_POINT_LIMIT; entry++)
            failed += ledger->failed_calls[entry];
        if (kind != report->found->kind && !totals.allocs && !failed && !ledger->unknown_frees &&
            !ledger->earlier_frees)
            continue;
        table_text(table, kind_names[kind]);
        table_number(table, totals.leaked_bytes);
        table_number(table, totals.peak_bytes);
        table_number(table, failed);
        table_number(table, ledger->unknown_frees);
        table_number(table, ledger->doubly_allocated);
        table_number(table, ledger->earlier_frees);
    }
    table_end(table);
}

static bool show_counters(const struct report *report, void *state, struct exp_error *error)
{
    (void)state;
    (void)error;
    if (report->output->format == FORMAT_JSON)
        totals_json(report->found, &report->output->json);
    show_calls(report);
    show_levels(report);
    return true;
}

ANALYZER_VIEW(counters, .name = "counters",
              .summary = "calls of each allocation function, and live bytes by kind",
              .default_kind = SHOWS_ALL_KINDS, .show = show_counters);
