/* The columns that the lists of places and of callers share, fitted to the terminal. */
#pragma once

#include "analyzer/top/top_row.h"

/* After those that are orders. */
enum { GRID_BLOCKS = ORDER_COUNT, GRID_VERDICT, GRID_COLUMNS };

/* Start with the first three set. */
struct grid {
    const struct watch *watch;
    enum order order;
    int top; /* the first line that the list may use */

    int first_row, row_count; /* lines of the screen */
    int remarks;              /* the first of two lines about the selected row; 0 without room */
    int lefts[GRID_COLUMNS], widths[GRID_COLUMNS]; /* a width of 0 leaves a column out */
    int name_left;
};

/* Shares out the room, and draws the titles. */
void grid_begin(struct grid *grid, const char *name_title);
/* Starts a row, whose figures are blank if `row` is NULL. Gives its style. */
unsigned grid_draw_row(const struct grid *grid, int y, const struct top_row *row, bool is_selected);
/* A function with its file and line; the function gives way first. Gives the column after it. */
int grid_draw_frame(int y, int x, unsigned style, const struct source_frame *frame);
/* The selected row's verdict with its evidence, and a line of the caller's below it. */
void grid_draw_remarks(const struct grid *grid, const struct top_row *row, const char *text);
