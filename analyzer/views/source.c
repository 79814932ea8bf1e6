/* The lines that allocate, within the text of their files. */
#include "analyzer/query/source_files.h"
#include "analyzer/query/tallies.h"
#include "analyzer/views/view.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { USUAL_LINES = 6, CONTEXT = 2, TAB = 8, TEXT_WIDTH = 100 };

struct listing {
    const struct report *report;
    struct tally *tallies;
    size_t tally_count;
    struct table *table;
};

static void add_text(const struct listing *listing, const char *text)
{
    if (!text || listing->report->output->format == FORMAT_JSON) {
        table_text(listing->table, text);
        return;
    }
    char *expanded = mem_zeroed(strlen(text) + 1, TAB);
    for (size_t length = 0; *text; text++)
        do
            expanded[length++] = (char)(*text == '\t' ? ' ' : *text);
        while (*text == '\t' && length % TAB);
    char *shown = text_shortened(
        expanded, listing->report->output->format == FORMAT_TEXT ? TEXT_WIDTH : SIZE_MAX);
    table_text(listing->table, shown);
    free(shown);
    free(expanded);
}

static void add_line(const struct listing *listing, const char *path, uint64_t number,
                     const struct tally *tally, const char *text)
{
    static const struct tally nothing;
    if (tally || listing->report->output->format != FORMAT_TEXT) {
        table_figures(listing->table, &(tally ? tally : &nothing)->inclusive);
        table_figures(listing->table, &(tally ? tally : &nothing)->exclusive);
    } else {
        for (size_t i = 0; i < 2 * (size_t)USUAL_METRICS; i++)
            table_text(listing->table, NULL);
    }
    table_text(listing->table, path);
    table_number_if(listing->table, number, number);
    add_text(listing, text);
}

static const struct source_frame *frame_of(const struct listing *listing, size_t tally)
{
    return &listing->report->found->outline.lines[listing->tallies[tally].line].frame;
}

static int compare_numbers(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

/* `chosen` are line numbers. Without a limit, a file that was asked for is shown whole. */
static void list_file(const struct listing *listing, const char *path, uint32_t *chosen,
                      size_t count)
{
    const struct report *report = listing->report;
    struct id_map tallies = {0};
    for (size_t i = 0; i < listing->tally_count; i++)
        if (listing->tallies[i].last_site && frame_of(listing, i)->file == path)
            id_map_put(&tallies, frame_of(listing, i)->line, i + 1);
    struct string_list lines =
        source_file_read(report->found->model, &report->asked->source_directories, path);
    bool is_text = report->output->format == FORMAT_TEXT;
    uint64_t context =
                 !report->asked->limit && report->asked->subjects.count ? lines.count : CONTEXT,
             next = 1;
    qsort(chosen, count, sizeof *chosen, compare_numbers);
    if (is_text)
        add_line(listing, path, 0, NULL, path);
    for (size_t i = 0; i < count; i++) {
        uint64_t around = chosen[i] <= lines.count ? context : 0;
        uint64_t first = MAX(next, chosen[i] - MIN(chosen[i], around));
        uint64_t last = MAX(chosen[i], MIN(chosen[i] + around, lines.count));
        if (is_text && i && first > next)
            add_line(listing, path, 0, NULL, "...");
        for (next = first; next <= last; next++) {
            uint64_t tally = id_map_get(&tallies, next);
            add_line(listing, path, next, tally ? &listing->tallies[tally - 1] : NULL,
                     next <= lines.count ? lines.items[next - 1] : NULL);
        }
    }
    string_list_clear(&lines);
    id_map_clear(&tallies);
}

/* File by file, in the order of their largest lines. */
static void list_files(const struct listing *listing, const struct row *rows, size_t count)
{
    struct id_map listed = {0};
    uint32_t *chosen = mem_zeroed(count, sizeof *chosen);
    for (size_t i = 0; i < count; i++) {
        const char *path = frame_of(listing, rows[i].index)->file;
        if (id_map_get(&listed, (uintptr_t)path))
            continue;
        id_map_put(&listed, (uintptr_t)path, true);
        size_t found = 0;
        for (size_t j = i; j < count; j++)
            if (frame_of(listing, rows[j].index)->file == path)
                chosen[found++] = frame_of(listing, rows[j].index)->line;
        list_file(listing, path, chosen, found);
    }
    free(chosen);
    id_map_clear(&listed);
}

static bool show_source(const struct report *report, void *state, struct exp_error *error)
{
    (void)state;
    (void)error;
    static const struct column columns[] = {FIGURE_COLUMNS,
                                            {"self_peak_bytes", NULL, COLUMN_BYTES},
                                            {"self_leaked_bytes", NULL, COLUMN_BYTES},
                                            {"self_leaked_blocks", NULL, COLUMN_COUNT},
                                            {"self_bytes", NULL, COLUMN_BYTES},
                                            {"self_allocs", NULL, COLUMN_COUNT},
                                            {"file", NULL, COLUMN_TEXT},
                                            {"line", "Line", COLUMN_NUMBER},
                                            {"text", "Source", COLUMN_TEXT}};
    struct listing listing = {.report = report};
    listing.tallies = tallies_by(report->found, BY_SOURCE_LINE, &listing.tally_count);
    size_t all = listing.tally_count, count = 0;
    bool named = report_subjects(report)->count;
    struct row *rows =
        tally_rows(listing.tallies, &all, report_sort(report, findings_usual_metric(report->found)),
                   !named, !report_abridges(report) || report->asked->subjects.count);
    for (size_t i = 0; i < all; i++) {
        const struct source_frame *frame = frame_of(&listing, rows[i].index);
        if (frame->file && frame->line &&
            (named || listing.tallies[rows[i].index].exclusive.allocs) &&
            report_is_about(report, frame))
            rows[count++] = rows[i];
    }
    totals_begin(report->found, report->output);
    listing.table = report_table(report, "source",
                                 count ? "Source lines, with all that they call"
                                       : "No source lines are known: compile with -g",
                                 columns, COUNT_OF(columns));
    size_t shown = report_limit(report, count, USUAL_LINES);
    list_files(&listing, rows, shown);
    table_end(listing.table);
    report_omitted(report, count - shown, "line", "lines");
    free(rows);
    free(listing.tallies);
    return true;
}

ANALYZER_VIEW(source, .name = "source", .takes_subject = true,
              .summary = "source text, with figures beside its lines", .show = show_source);
