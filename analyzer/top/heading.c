#include "analyzer/top/heading.h"

#include "analyzer/output/totals.h"
#include "analyzer/output/warnings.h"
#include "analyzer/top/glyphs.h"
#include "analyzer/top/terminal.h"
#include "experiments/base/buffer.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LEAST_HEIGHT_FOR_TOTALS = 5, LINES_PER_WARNING = 12, LEAST_HEIGHT_FOR_GRAPHS = 24 };
enum { LEAST_WIDTH_FOR_GRAPHS = 40, TIMELINE_POINTS = 1024 };

static struct short_text clock_text(uint64_t nanoseconds)
{
    uint64_t seconds = nanoseconds / 1000000000;
    if (seconds < 60)
        return text_duration(nanoseconds);
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%" PRIu64 ":%02u:%02u", seconds / 3600,
             (unsigned)(seconds / 60 % 60), (unsigned)(seconds % 60));
    return result;
}

static void print_end(FILE *file, const struct model_process *end)
{
    if (end && end->end == EXP_END_SIGNAL)
        fprintf(file, " by signal %d (%s)", end->end_status, strsignal(end->end_status));
    else if (end && end->end_status >= 0)
        fprintf(file, " with status %d", end->end_status);
}

static void print_state(FILE *file, const struct watch *watch, bool is_paused)
{
    const struct model *model = watch->found->model;
    const struct model_process *end = model_program_end(model, 0);
    struct short_text time = clock_text(model->experiments[0].duration);
    if (followed_is_behind(&watch->followed)) {
        fprintf(file, "%s, %d%% read: figures as of %s", is_paused ? "Paused" : "Catching up",
                (int)(100 * replay_progress(watch->followed.follower.replay)), time.text);
    } else if (is_paused) {
        fprintf(file, "Paused at %s", time.text);
    } else if (model_has_warning(model, "not_followed")) {
        fprintf(file, "Not followed: figures as of %s", time.text);
    } else if (model_is_cut(model)) {
        fprintf(file, "Figures as of %s", time.text);
    } else if (findings_end_at_detach(watch->found)) {
        fprintf(file, "Detached after %s", time.text);
    } else if (model->stopped) {
        fputs("The recording has stopped", file);
    } else if (model->followed) {
        fprintf(file, "Running for %s", time.text);
        if (end) {
            fputs("; the first process has ended", file);
            print_end(file, end);
        }
    } else {
        fputs("The program has ended", file);
        print_end(file, model->experiment_count == 1 ? end : NULL);
        fprintf(file, " after %s", time.text);
    }
}

/* The first line says that the experiment is still being recorded. */
static bool is_worth_a_line(const struct model *model, const struct model_warning *warning)
{
    return !model->followed || strcmp(warning->code, "live") != 0;
}

/* What qualifies every figure, for a terminal too small for the lines that explain it. */
static void print_qualifiers(FILE *file, const struct findings *found)
{
    const struct model *model = found->model;
    size_t warnings = 0;
    for (size_t i = 0; i < model->warning_count; i++)
        warnings += !model->warnings[i].is_note && is_worth_a_line(model, &model->warnings[i]);
    if (warnings)
        fprintf(file, " [%zu warning%s]", warnings, text_plural(warnings));
    if (found->kind != EXP_KIND_MALLOC)
        fprintf(file, " [%s]", kind_names[found->kind]);
    char *selection = selection_describe(model->selection);
    fputs(*selection ? " [filtered]" : "", file);
    free(selection);
    fputs(model->sample_bytes ? " [sampled]" : "", file);
    fputs(model_attachment(model) ? " [attached]" : "", file);
    fputs(model->from_statistics ? " [live statistics]" : "", file);
}

static char *state_text(const struct watch *watch, bool is_paused)
{
    struct buffer buffer;
    print_state(buffer_open(&buffer), watch, is_paused);
    print_qualifiers(buffer.file, watch->found);
    buffer_close(&buffer);
    return buffer.data;
}

static char *subject_text(const struct model *model)
{
    const char *command = model->process_count ? model->processes[0].command : "";
    return mem_format("%s%s%s%s", basename(model->experiments[0].path),
                      model->experiment_count > 1 ? " and others" : "", *command ? ": " : "",
                      command);
}

static uint64_t highest_resident(const struct findings *found)
{
    size_t count;
    struct timeline_point *whole_run = timeline_points(found->timeline, found->kind, 1, &count);
    uint64_t highest = whole_run->resident;
    free(whole_run);
    return highest;
}

static void print_resident(FILE *file, const struct watch *watch)
{
    uint64_t now = watch_resident(watch), highest = highest_resident(watch->found);
    if (!highest) {
        fprintf(file, "  %-12s not measured\n", "Resident");
        return;
    }
    fprintf(file, "  %-12s %9s  ", "Resident", text_bytes(now ? now : highest).text);
    if (watch->residents.count > 1)
        fprintf(file, "summed over %s processes, ", text_count(watch->residents.count).text);
    if (now)
        fprintf(file, "at most %s so far\n", text_bytes(highest).text);
    else
        fputs("at most\n", file);
}

static void print_change(FILE *file, const struct watch *watch)
{
    if (!watch->zero.is_set)
        return;
    uint64_t change = 0;
    for (uint32_t i = 0; i < watch->found->model->site_count; i++)
        if (watch->found->model->sites[i].kind == watch->found->kind)
            change += (uint64_t)watch_site_change(watch, i);
    fprintf(file, "  %-12s %9s  since %s\n", "Change",
            metric_change_text(SIZE_METRIC, (int64_t)change).text,
            clock_text(watch->zero.time).text);
}

/* Closes the buffer. */
static void take_lines(struct string_list *lines, struct buffer *buffer)
{
    buffer_close(buffer);
    for (char *rest = buffer->data, *line; (line = strsep(&rest, "\n")) && rest;)
        string_list_add(lines, line);
    free(buffer->data);
}

/* The summary's, so that they come with all its provisos. */
static void list_totals(struct string_list *lines, const struct watch *watch)
{
    struct buffer buffer;
    FILE *file = buffer_open(&buffer);
    totals_print(watch->found, &(struct output){.file = file});
    print_resident(file, watch);
    print_change(file, watch);
    totals_print_launchers(watch->found, file);
    totals_print_helpers(watch->found, file);
    take_lines(lines, &buffer);
}

static void draw_brief_totals(int y, const struct watch *watch)
{
    const struct findings *found = watch->found;
    uint64_t now = watch_resident(watch), resident = now ? now : highest_resident(found);
    char *text = mem_format("  %s %s  Resident %s%s  Peak %s", metric_title(found, SIZE_METRIC),
                            text_bytes(found->totals.of[SIZE_METRIC]).text,
                            resident && !now ? "at most " : "",
                            resident ? text_bytes(resident).text : "not measured",
                            text_bytes(found->totals.peak_bytes).text);
    terminal_put(y, 0, STYLE_PLAIN, text);
    free(text);
}

/* From 0 to the highest of the levels. */
static void draw_graph(int y, int x, const uint64_t *levels, int width)
{
    static const char *const bars[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇"};
    static const char *const plain_bars[COUNT_OF(bars)] = {" ", "_", ".", "-", "=", "+", "*", "#"};
    enum { STEPS = COUNT_OF(bars) - 2 };
    double highest = 1;
    for (int i = 0; i < width; i++)
        highest = MAX(highest, (double)levels[i]);
    for (int i = 0; i < width; i++) {
        size_t bar = levels[i] ? 1 + (size_t)((double)levels[i] / highest * STEPS + 0.5) : 0;
        terminal_put(y, x + i, STYLE_PLAIN, (glyphs_are_unicode() ? bars : plain_bars)[bar]);
    }
}

/* Live and resident bytes over the whole run, side by side. */
static void draw_graphs(int y, const struct findings *found)
{
    static const char live_title[] = "  Live ", resident_title[] = "  Resident ";
    int width = (terminal_width() - (int)(sizeof live_title + sizeof resident_title)) / 2;
    size_t count, columns = (size_t)width;
    struct timeline_point *points =
        timeline_points(found->timeline, found->kind, TIMELINE_POINTS, &count);
    uint64_t *live = mem_zeroed(2 * columns, sizeof *live), *resident = live + columns;
    for (size_t column = 0; column < columns; column++) {
        size_t first = column * count / columns, end = (column + 1) * count / columns;
        for (size_t i = first; i < MAX(end, first + 1); i++) {
            live[column] = MAX(live[column], points[i].highest);
            resident[column] = MAX(resident[column], points[i].resident);
        }
    }
    int x = terminal_put(y, 0, STYLE_PLAIN, live_title);
    draw_graph(y, x, live, width);
    if (highest_resident(found))
        draw_graph(y, terminal_put(y, x + width, STYLE_PLAIN, resident_title), resident, width);
    free(live);
    free(points);
}

static int urgency(const struct model_warning *warning)
{
    return warning->is_note ? 0 : 1 + warning->incomplete;
}

/* The most urgent ones, in up to `room` lines. Gives the next line. */
static int draw_warnings(int y, const struct model *model, int room)
{
    for (int wanted = 2, end = y + room; wanted >= 0; wanted--) {
        for (size_t i = 0; i < model->warning_count && y < end; i++) {
            const struct model_warning *warning = &model->warnings[i];
            if (urgency(warning) != wanted || !is_worth_a_line(model, warning))
                continue;
            int x = terminal_put(y, 0, warning->is_note ? STYLE_BOLD : STYLE_ALARM,
                                 warning->is_note ? "Note: " : "Warning: ");
            terminal_put(y++, x, STYLE_PLAIN, warning->text);
        }
    }
    return y;
}

int heading_draw(const struct watch *watch, bool is_paused)
{
    int height = terminal_height(), y = 1;
    char *state = state_text(watch, is_paused), *subject = subject_text(watch->found->model);
    terminal_put(0, terminal_put(0, 0, STYLE_BOLD, state) + 2, STYLE_PLAIN, subject);
    free(state);
    free(subject);

    struct string_list totals = {0};
    list_totals(&totals, watch);
    if ((int)totals.count <= height / 3)
        for (size_t i = 0; i < totals.count; i++)
            terminal_put(y++, 0, STYLE_PLAIN, totals.items[i]);
    else if (height >= LEAST_HEIGHT_FOR_TOTALS)
        draw_brief_totals(y++, watch);
    string_list_clear(&totals);
    if (height >= LEAST_HEIGHT_FOR_GRAPHS && terminal_width() >= LEAST_WIDTH_FOR_GRAPHS)
        draw_graphs(y++, watch->found);
    return draw_warnings(y, watch->found->model, height / LINES_PER_WARNING);
}

void heading_in_full(const struct watch *watch, bool is_paused, struct string_list *lines)
{
    const struct model *model = watch->found->model;
    *MEM_APPEND(lines->items, lines->count) = state_text(watch, is_paused);
    *MEM_APPEND(lines->items, lines->count) = subject_text(model);
    struct buffer buffer;
    warnings_print(model, &(struct output){.file = buffer_open(&buffer), .has_section = true},
                   SIZE_MAX);
    fputs(model->warning_count ? "\n" : "\nThere are no warnings.\n\n", buffer.file);
    take_lines(lines, &buffer);
    list_totals(lines, watch);
}
