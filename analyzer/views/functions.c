/* Figures by function and by line: with all that it calls, and for what has its place there. */
#include "analyzer/output/frames.h"
#include "analyzer/query/tallies.h"
#include "analyzer/views/view.h"

#include <stdlib.h>

enum { USUAL_ROWS = 25 };

/* How many of the rows have each name. */
static uint32_t *count_names(const struct outline *outline, const struct tally *tallies,
                             const struct row *rows, size_t count)
{
    uint32_t *counts = mem_zeroed(outline->keys[BY_NAME].list.count, sizeof *counts);
    for (size_t i = 0; i < count; i++)
        counts[outline->lines[tallies[rows[i].index].line].numbers[BY_NAME]]++;
    return counts;
}

static bool show_tallies(const struct report *report, enum grain grain, bool exclusive)
{
    static const struct column columns[] = {FIGURE_COLUMNS, SELF_COLUMNS, PLACE_COLUMNS};
    const struct outline *outline = &report->found->outline;
    size_t all, count = 0;
    struct tally *tallies = tallies_by(report->found, grain, &all);
    struct row *rows =
        tally_rows(tallies, &all, report_sort(report, findings_usual_metric(report->found)),
                   exclusive, !report_abridges(report) || report->asked->subjects.count);
    for (size_t i = 0; i < all; i++)
        if (!report->asked->subjects.count ||
            report_is_about(report, &outline->lines[tallies[rows[i].index].line].frame))
            rows[count++] = rows[i];

    totals_begin(report->found, report->output);
    size_t shown = report_limit(report, count, USUAL_ROWS);
    const char *key = grain == BY_LINE ? "lines" : "functions";
    struct table *table = report_table(report, key,
                                       grain == BY_LINE ? "Lines, with all that they call"
                                                        : "Functions, with all that they call",
                                       columns, COUNT_OF(columns));
    uint32_t *name_counts = count_names(outline, tallies, rows, count);
    for (size_t i = 0; i < shown; i++) {
        const struct tally *tally = &tallies[rows[i].index];
        const struct outline_line *line = &outline->lines[tally->line];
        /* Text has no column for the file. */
        bool is_ambiguous =
            table_format(table) == FORMAT_TEXT && name_counts[line->numbers[BY_NAME]] > 1;
        table_figures(table, &tally->inclusive);
        table_figures(table, &tally->exclusive);
        table_place(table, &line->frame, grain == BY_LINE || is_ambiguous);
    }
    free(name_counts);
    table_end(table);
    report_omitted(report, count - shown, grain == BY_LINE ? "line" : "function", key);
    free(rows);
    free(tallies);
    return true;
}

static bool show_functions(const struct report *report, void *state, struct exp_error *error)
{
    (void)state;
    (void)error;
    return show_tallies(report, BY_FUNCTION, report->asked->sort_scope == SCOPE_EXCLUSIVE);
}

static bool show_lines(const struct report *report, void *state, struct exp_error *error)
{
    (void)state;
    (void)error;
    return show_tallies(report, BY_LINE, report->asked->sort_scope != SCOPE_INCLUSIVE);
}

ANALYZER_VIEW(functions, .name = "functions", .alias = "fsingle", .takes_subject = true,
              .summary = "inclusive and exclusive figures by function", .show = show_functions);
ANALYZER_VIEW(lines, .name = "lines", .takes_subject = true,
              .summary = "inclusive and exclusive figures by source line", .show = show_lines);
