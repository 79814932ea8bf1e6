/* Live bytes and resident memory over time, with the markers. */
#include "analyzer/views/view.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { WIDTH = 80, LIVE_HEIGHT = 9, RESIDENT_HEIGHT = 5, USUAL_POINTS = 100, USUAL_MARKERS = 8 };

static const char marker_signs[] = "123456789abcdefghijklmnopqrstuvwxyz*";

struct chart {
    FILE *file;
    uint64_t start, span;
    uint64_t live[WIDTH], resident[WIDTH];
};

static size_t column_at(const struct chart *chart, uint64_t time)
{
    return MIN(WIDTH - 1, (size_t)((double)(time - chart->start) / (double)chart->span * WIDTH));
}

static struct chart make_chart(FILE *file, const struct timeline_point *points, size_t count)
{
    struct chart chart = {.file = file,
                          .start = points[0].start,
                          .span = MAX(1, points[count - 1].end - points[0].start)};
    for (const struct timeline_point *point = points; point < points + count; point++) {
        for (size_t i = column_at(&chart, point->start); i <= column_at(&chart, point->end); i++) {
            chart.live[i] = MAX(chart.live[i], point->highest);
            chart.resident[i] = MAX(chart.resident[i], point->resident);
        }
    }
    return chart;
}

static void print_trimmed(FILE *file, const char *label, char edge, char *line)
{
    for (size_t length = WIDTH; length && line[length - 1] == ' ';)
        line[--length] = '\0';
    fprintf(file, "  %9s %c%s\n", label, edge, line);
}

static void draw(const struct chart *chart, const char *title, const uint64_t *values, int height)
{
    uint64_t top = 0;
    for (size_t i = 0; i < WIDTH; i++)
        top = MAX(top, values[i]);
    fprintf(chart->file, "%s%s\n", title, top ? "" : ": none");
    for (int row = height - 1; top && row >= 0; row--) {
        char line[WIDTH + 1] = "";
        for (size_t i = 0; i < WIDTH; i++) {
            double filled = (double)values[i] / (double)top * height - row;
            line[i] = " .:#"[(filled > 0) + (filled > 0.33) + (filled > 0.67)];
        }
        print_trimmed(chart->file,
                      row == height - 1 ? text_bytes(top).text
                      : row             ? ""
                                        : "0",
                      '|', line);
    }
}

static void draw_axis(const struct chart *chart, const struct model_experiment *experiment)
{
    char line[WIDTH + 1] = "";
    memset(line, '-', WIDTH);
    for (size_t i = 0; i < experiment->marker_count; i++) {
        uint64_t time = experiment->markers[i].time;
        if (time >= chart->start && time - chart->start <= chart->span)
            line[column_at(chart, time)] = marker_signs[MIN(i, sizeof marker_signs - 2)];
    }
    print_trimmed(chart->file, "", '+', line);
    fprintf(chart->file, "  %9s  %-*s%-*s%*s\n", "", WIDTH / 2 - 4,
            text_duration(chart->start).text, WIDTH / 4,
            text_duration(chart->start + chart->span / 2).text, WIDTH / 4 + 4,
            text_duration(chart->start + chart->span).text);
}

static void print_charts(const struct report *report, const struct timeline_point *points,
                         size_t count)
{
    struct chart chart = make_chart(report->output->file, points, count);
    output_section(report->output, NULL);
    totals_print(report->found, report->output);
    output_section(report->output, NULL);
    draw(&chart, "Live bytes", chart.live, LIVE_HEIGHT);
    draw(&chart, "Resident memory, as sampled, without the profiler", chart.resident,
         RESIDENT_HEIGHT);
    draw_axis(&chart, &report->found->model->experiments[0]);
}

static void write_points(const struct report *report, const struct timeline_point *points,
                         size_t count)
{
    static const struct column columns[] = {
        {"start", NULL, COLUMN_DURATION},       {"end", NULL, COLUMN_DURATION},
        {"highest_bytes", NULL, COLUMN_BYTES},  {"live_bytes", NULL, COLUMN_BYTES},
        {"resident_bytes", NULL, COLUMN_BYTES}, {"allocs", NULL, COLUMN_COUNT},
        {"bytes", NULL, COLUMN_BYTES},
    };
    totals_begin(report->found, report->output);
    struct table *table = table_begin(report->output, "timeline", NULL, columns, COUNT_OF(columns));
    for (const struct timeline_point *point = points; point < points + count; point++) {
        const uint64_t cells[] = {point->start,    point->end,    point->highest, point->live,
                                  point->resident, point->allocs, point->bytes};
        for (size_t i = 0; i < COUNT_OF(cells); i++)
            table_number(table, cells[i]);
    }
    table_end(table);
}

/* Those of the first experiment: the clocks of others need not agree with it. */
static void write_markers(const struct report *report)
{
    static const struct column columns[] = {
        {"number", "#", COLUMN_NUMBER},
        {"time", "Time", COLUMN_DURATION},
        {"pid", "Process", COLUMN_NUMBER},
        {"label", "Label", COLUMN_TEXT},
    };
    const struct model_experiment *experiment = &report->found->model->experiments[0];
    size_t count = experiment->marker_count;
    if (!count && report->output->format != FORMAT_JSON)
        return;
    size_t shown =
        report->output->format == FORMAT_TEXT ? report_limit(report, count, USUAL_MARKERS) : count;
    struct table *table =
        table_begin(report->output, "markers", "Markers, for --at LABEL or --at '#N'", columns,
                    COUNT_OF(columns));
    for (size_t i = 0; i < shown; i++) {
        table_number(table, i + 1);
        table_number(table, experiment->markers[i].time);
        table_number(table, experiment->markers[i].pid);
        table_text(table, experiment->markers[i].label);
    }
    table_end(table);
    report_omitted(report, count - shown, "marker", "markers");
}

static bool show_timeline(const struct report *report, void *state, struct exp_error *error)
{
    (void)state;
    (void)error;
    bool is_text = report->output->format == FORMAT_TEXT;
    size_t count, most = is_text ? SIZE_MAX : report_limit(report, SIZE_MAX, USUAL_POINTS);
    struct timeline_point *points =
        timeline_points(report->found->timeline, report->found->kind, most, &count);
    (is_text ? print_charts : write_points)(report, points, count);
    write_markers(report);
    free(points);
    return true;
}

static void *prepare_timeline(const struct report *report)
{
    report->found->timeline = timeline_create(report->found->model);
    return NULL;
}

ANALYZER_VIEW(timeline, .name = "timeline", .alias = "seconds",
              .summary = "live bytes and resident memory over time, with markers",
              .needs_history = true, .prepare = prepare_timeline, .show = show_timeline);
