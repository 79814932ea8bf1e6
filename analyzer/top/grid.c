#include "analyzer/top/grid.h"

#include "analyzer/output/frames.h"
#include "analyzer/output/verdict.h"
#include "analyzer/symbols/function_name.h"
#include "analyzer/top/glyphs.h"
#include "analyzer/top/terminal.h"

#include <ctype.h>
#include <stdlib.h>

enum { FIGURE_WIDTH = sizeof "+1023 KiB" - 1, VERDICT_WIDTH = sizeof "levelled off" - 1, GAP = 2 };
enum { LEAST_FUNCTION_WIDTH = 12, LEAST_HEIGHT_FOR_TITLES = 4, LEAST_HEIGHT_FOR_REMARKS = 18 };

/* In the order in which they get room: each only if it leaves so many columns for the names. */
static const struct {
    unsigned column;
    int names_width;
} claims[] = {
    {ORDER_SIZE, 20},   {GRID_VERDICT, 24}, {ORDER_CHANGE, 30},
    {ORDER_GROWTH, 30}, {GRID_BLOCKS, 55},  {ORDER_LEAKED, 90},
    {ORDER_LOST, 90},   {ORDER_PEAK, 90},   {ORDER_ALLOCS, 90},
};

static const unsigned from_left[GRID_COLUMNS] = {ORDER_SIZE,   GRID_BLOCKS,  ORDER_LEAKED,
                                                 ORDER_LOST,   ORDER_PEAK,   ORDER_ALLOCS,
                                                 ORDER_CHANGE, ORDER_GROWTH, GRID_VERDICT};

static const char *title_of(const struct grid *grid, unsigned column)
{
    if (column < ORDER_COUNT)
        return order_title(grid->watch->found, column);
    return column == GRID_BLOCKS ? "Blocks" : "Verdict";
}

/* With room for the mark of the order. */
static int width_of(const struct grid *grid, unsigned column)
{
    int least = column == GRID_VERDICT  ? VERDICT_WIDTH
                : column == GRID_BLOCKS ? (int)sizeof "99,999,999" - 1
                                        : FIGURE_WIDTH;
    if (column == ORDER_ALLOCS || column == GRID_BLOCKS) {
        const struct figures *totals = &grid->watch->found->totals;
        uint64_t most = column == GRID_BLOCKS ? totals->kept_blocks : totals->allocs;
        least = MAX(least, (int)strlen(text_count(most).text));
    }
    return MAX(least, (int)strlen(title_of(grid, column)) + (column == grid->order));
}

static void share_out_columns(struct grid *grid)
{
    grid->widths[grid->order] = width_of(grid, grid->order);
    int left = terminal_width() - 1 - grid->widths[grid->order] - GAP;
    for (size_t i = 0; i < COUNT_OF(claims); i++) {
        unsigned column = claims[i].column;
        int width = width_of(grid, column);
        if (column != grid->order && left - width - GAP >= claims[i].names_width &&
            (column >= ORDER_COUNT || order_applies(grid->watch, column))) {
            grid->widths[column] = width;
            left -= width + GAP;
        }
    }
    grid->name_left = 1;
    for (size_t i = 0; i < GRID_COLUMNS; i++) {
        grid->lefts[from_left[i]] = grid->name_left;
        grid->name_left += grid->widths[from_left[i]] ? grid->widths[from_left[i]] + GAP : 0;
    }
}

/* A number is shown whole or not at all. */
static void draw_cell(const struct grid *grid, int y, unsigned column, unsigned style,
                      const char *text)
{
    int length = (int)strlen(text), width = grid->widths[column];
    int x = grid->lefts[column] + (column == GRID_VERDICT ? 0 : width - length);
    if (width && x + length <= terminal_width())
        terminal_put(y, MAX(x, 0), style, text);
}

void grid_begin(struct grid *grid, const char *name_title)
{
    int height = terminal_height(), bottom = height - (height >= LEAST_HEIGHT_FOR_TITLES);
    if (height >= LEAST_HEIGHT_FOR_REMARKS)
        grid->remarks = bottom -= 2;
    grid->first_row = grid->top + (height >= LEAST_HEIGHT_FOR_TITLES);
    grid->row_count = MAX(bottom - grid->first_row, 0);
    share_out_columns(grid);
    if (grid->first_row == grid->top)
        return;
    terminal_fill_line(grid->top, STYLE_TITLE);
    for (unsigned column = 0; column < GRID_COLUMNS; column++) {
        bool is_order = column == grid->order;
        char *title = mem_format("%s%s", is_order ? "*" : "", title_of(grid, column));
        draw_cell(grid, grid->top, column, STYLE_TITLE | (is_order ? STYLE_BOLD : 0), title);
        free(title);
    }
    terminal_put(grid->top, grid->name_left, STYLE_TITLE, name_title);
}

unsigned grid_draw_row(const struct grid *grid, int y, const struct top_row *row, bool is_selected)
{
    unsigned style = is_selected ? STYLE_BAR : STYLE_PLAIN;
    terminal_fill_line(y, style);
    terminal_put(y, 0, style, is_selected ? ">" : "");
    if (!row)
        return style;
    unsigned alarm = style | (row->verdict.kind == VERDICT_GROWING ? STYLE_ALARM : 0);
    for (enum order order = 0; order < ORDER_COUNT; order++)
        draw_cell(grid, y, order, order == ORDER_GROWTH || order == grid->order ? alarm : style,
                  top_row_text(row, order).text);
    draw_cell(grid, y, GRID_BLOCKS, style, text_count(row->blocks).text);
    if (row->verdict.kind)
        draw_cell(grid, y, GRID_VERDICT, alarm, verdict_name(row->verdict.kind));
    return style;
}

/* Where room is short, a name loses its parameters, and then its outer namespaces or packages. */
static char *name_within(const struct source_frame *frame, int room)
{
    char *name = function_name_short(frame->label);
    if (!frame->function || glyphs_width(name) <= room)
        return name;
    free(name);
    name = function_name_bare(frame->label);
    for (const char *mark; glyphs_width(name) > room && (mark = strpbrk(name, ":."));) {
        const char *inner = mark + strspn(mark, ":.");
        if (!*inner || isdigit((unsigned char)*inner))
            break;
        memmove(name, inner, strlen(inner) + 1);
    }
    return name;
}

/* Live statistics name a script's line by nothing else. */
static bool is_named_by_location(const struct source_frame *frame)
{
    char *location = frame_location(frame, true);
    bool is_same = strcmp(frame->label, location) == 0;
    free(location);
    return is_same;
}

int grid_draw_frame(int y, int x, unsigned style, const struct source_frame *frame)
{
    char *location = frame_location(frame, false);
    if (!*location || !is_named_by_location(frame)) {
        int room = terminal_width() - x - (*location ? GAP + glyphs_width(location) : 0);
        room = MAX(room, LEAST_FUNCTION_WIDTH);
        char *name = name_within(frame, room);
        x = terminal_put_within(y, x, room, style, name) + (*location ? GAP : 0);
        free(name);
    }
    x = terminal_put(y, x, style, location);
    free(location);
    return x;
}

void grid_draw_remarks(const struct grid *grid, const struct top_row *row, const char *text)
{
    if (!grid->remarks)
        return;
    const struct findings *found = grid->watch->found;
    const struct verdict *verdict = &row->verdict;
    char *evidence = verdict->kind ? verdict_evidence(found->model, verdict) : NULL;
    char *line =
        mem_format(" %s %s%s%s%s%s%s ", text_count(row->blocks).text, kind_unit(found->kind),
                   text_plural(row->blocks), evidence ? ", " : "", verdict_text(verdict).text,
                   evidence ? ": " : "", evidence ? evidence : "");
    for (int x = 0; x < terminal_width(); x++)
        terminal_put(grid->remarks, x, STYLE_PLAIN, glyphs_are_unicode() ? "─" : "-");
    terminal_put(grid->remarks, GAP, STYLE_PLAIN, line);
    terminal_put(grid->remarks + 1, GAP + 1, STYLE_PLAIN, text);
    free(line);
    free(evidence);
}
