#include "analyzer/top/place_list.h"

#include "analyzer/output/culprit.h"
#include "analyzer/query/caveats.h"
#include "analyzer/top/terminal.h"

#include <stdlib.h>

enum { LEAST_CALLERS_WIDTH = 24, MARGIN = 3 };

void place_list_deinit(struct place_list *list)
{
    free(list->rows);
}

void place_list_update(struct place_list *list, const struct watch *watch, enum order order)
{
    struct scroll *scroll = &list->scroll;
    scroll->count = watch->places.count;
    free(list->rows);
    list->rows = mem_zeroed(scroll->count, sizeof *list->rows);
    for (uint32_t i = 0; i < scroll->count; i++)
        list->rows[i] = top_row_of_place(watch, i);
    top_rows_sort(list->rows, scroll->count, order);
    for (size_t i = 0; scroll->is_held && i < scroll->count; i++)
        if (list->rows[i].id == scroll->held_id)
            scroll->selected = i;
    if (scroll->count)
        note_if_nameless(watch->found->model, &watch->places.places[list->rows[0].id].frame);
}

/* The stack that has changed most, in either direction. */
static struct culprit change_culprit(const struct watch *watch, const struct place *place)
{
    uint64_t most = 0, sum = 0;
    uint32_t site = 0;
    for (uint32_t i = place->last_site; i; i = watch->places.sites[i - 1].previous) {
        int64_t change = watch_site_change(watch, i - 1);
        uint64_t size = change < 0 ? 0 - (uint64_t)change : (uint64_t)change;
        site = size >= most ? i - 1 : site;
        most = MAX(most, size);
        sum += size;
    }
    return site_culprit(watch->found, site, most, sum);
}

static char *callers_text(const struct grid *grid, const struct top_row *row, int width)
{
    const struct place_table *table = &grid->watch->places;
    struct culprit culprit;
    if (grid->order == ORDER_CHANGE && row->values[ORDER_CHANGE])
        culprit = change_culprit(grid->watch, &table->places[row->id]);
    else if (grid->order == ORDER_GROWTH)
        culprit = place_leak_culprit(table, row->id);
    else
        culprit = place_culprit(table, row->id, order_metric(grid->order));
    return culprit_text(&culprit, (size_t)MAX(width, LEAST_CALLERS_WIDTH));
}

static void draw_row(const struct grid *grid, int y, const struct top_row *row, bool is_selected)
{
    unsigned style = grid_draw_row(grid, y, row, is_selected);
    const struct source_frame *frame = &grid->watch->places.places[row->id].frame;
    int x = grid_draw_frame(y, grid->name_left, style | STYLE_BOLD, frame) + 2;
    if (terminal_width() - x < LEAST_CALLERS_WIDTH)
        return;
    char *callers = callers_text(grid, row, terminal_width() - x);
    terminal_put(y, x, style, callers);
    free(callers);
}

void place_list_draw(struct place_list *list, struct grid *grid)
{
    struct scroll *scroll = &list->scroll;
    char *title = scroll->count
                      ? mem_format("Place %s of %s", text_count(scroll->selected + 1).text,
                                   text_count(scroll->count).text)
                      : mem_string("Place");
    grid_begin(grid, title);
    free(title);
    scroll_fit(scroll, scroll->count, grid->row_count);
    if (!scroll->count) {
        terminal_put(grid->first_row, 2, STYLE_PLAIN,
                     grid->watch->found->model->followed ? "No allocations so far."
                                                         : "No allocations.");
        return;
    }
    for (size_t i = scroll->first; i < MIN(scroll->count, scroll->first + scroll->height); i++)
        draw_row(grid, grid->first_row + (int)(i - scroll->first), &list->rows[i],
                 i == scroll->selected);
    char *callers = callers_text(grid, &list->rows[scroll->selected], terminal_width() - MARGIN);
    grid_draw_remarks(grid, &list->rows[scroll->selected], callers);
    free(callers);
}

uint32_t place_list_hold(struct place_list *list)
{
    struct scroll *scroll = &list->scroll;
    scroll->is_held = scroll->count != 0;
    return scroll->held_id = scroll->is_held ? list->rows[scroll->selected].id : NO_PLACE;
}

void place_list_press(struct place_list *list, int key)
{
    if (scroll_by_key(&list->scroll, key) && list->scroll.is_held)
        place_list_hold(list);
}
