#include "analyzer/top/screens.h"

#include "analyzer/query/caveats.h"
#include "analyzer/top/heading.h"
#include "analyzer/top/terminal.h"
#include "analyzer/top/text_page.h"

#include <stdlib.h>

enum { CONTROL_L = 'L' - '@', LEAST_HEIGHT_FOR_KEYS = 4 };

static void close_callers(struct screens *screens)
{
    if (screens->shows_callers)
        caller_list_deinit(&screens->callers);
    screens->shows_callers = false;
}

void screens_deinit(struct screens *screens)
{
    close_callers(screens);
    place_list_deinit(&screens->places);
}

/* The chosen order waits while the experiment lacks its figure. */
static enum order shown_order(const struct screens *screens)
{
    return order_applies(screens->watch, screens->order) ? screens->order : ORDER_SIZE;
}

static void bring_up_to_date(struct screens *screens)
{
    struct watch *watch = screens->watch;
    if (screens->is_current && watch->followed.is_settled)
        return;
    watch_settle(watch);
    place_list_update(&screens->places, watch, shown_order(screens));
    if (screens->shows_callers)
        caller_list_update(&screens->callers, watch, shown_order(screens));
    screens->is_current = true;
}

/* The most needed first; those that do not fit are left out. */
static void draw_keys(const struct screens *screens)
{
    bool is_list = screens->page == PAGE_NONE, among_callers = is_list && screens->shows_callers;
    bool moves = is_list && screens->watch->found->model->followed;
    char *sort = mem_format("sort: %s", order_name(shown_order(screens)));
    const char *const keys[][2] = {
        {"q", "quit"},
        {"?", is_list ? "help" : NULL},
        {"Esc", among_callers || !is_list ? "back" : NULL},
        {"Up Down", is_list ? NULL : "scroll"},
        {"Enter", among_callers ? "fold"
                  : is_list     ? "callers"
                                : NULL},
        {"s", is_list ? sort : NULL},
        {"e", among_callers ? "all" : NULL},
        {"p", !moves               ? NULL
              : screens->is_paused ? "go on"
                                   : "pause"},
        {"w", is_list ? "warnings" : NULL},
        {"z", moves ? "zero" : NULL},
        {"j k", is_list ? "move" : NULL},
        {"PgUp PgDn", "page"},
    };
    int y = terminal_height() - 1, x = 0;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!keys[i][1])
            continue;
        if (x + (int)(strlen(keys[i][0]) + 1 + strlen(keys[i][1])) > terminal_width())
            break;
        x = terminal_put(y, x, STYLE_BOLD, keys[i][0]) + 1;
        x = terminal_put(y, x, STYLE_PLAIN, keys[i][1]) + 2;
    }
    free(sort);
}

static void draw_page(struct screens *screens)
{
    struct string_list paragraphs = {0};
    if (screens->page == PAGE_HELP)
        text_page_help(&paragraphs);
    else
        heading_in_full(screens->watch, screens->is_paused, &paragraphs);
    text_page_draw(&paragraphs, &screens->page_scroll);
    string_list_clear(&paragraphs);
}

static void draw_list(struct screens *screens)
{
    struct grid grid = {.watch = screens->watch,
                        .order = shown_order(screens),
                        .top = heading_draw(screens->watch, screens->is_paused)};
    if (screens->shows_callers)
        caller_list_draw(&screens->callers, &grid);
    else
        place_list_draw(&screens->places, &grid);
}

void screens_draw(struct screens *screens)
{
    bring_up_to_date(screens);
    struct model *model = screens->watch->found->model;
    /* Drawing looks up callers' names, which may bring warnings that the heading must show. */
    size_t warnings_drawn;
    warn_of_symbols(model);
    do {
        warnings_drawn = model->warning_count;
        terminal_erase();
        (screens->page ? draw_page : draw_list)(screens);
        warn_of_symbols(model);
    } while (model->warning_count > warnings_drawn);
    if (terminal_height() >= LEAST_HEIGHT_FOR_KEYS)
        draw_keys(screens);
    terminal_show();
}

static void turn_order(struct screens *screens, unsigned step)
{
    screens->order = shown_order(screens);
    do
        screens->order = (screens->order + step) % ORDER_COUNT;
    while (!order_applies(screens->watch, screens->order));
    if (screens->shows_callers)
        caller_tree_reset_folds(&screens->callers.tree, screens->callers.tree.opens_all);
    screens->is_current = false;
}

static void open_callers(struct screens *screens)
{
    uint32_t place = place_list_hold(&screens->places);
    if (place == NO_PLACE)
        return;
    caller_list_init(&screens->callers, place);
    screens->shows_callers = true;
    screens->is_current = false;
}

static void press_on_page(struct screens *screens, int key)
{
    if (key == PRESS_BACK || key == PRESS_LEFT || key == PRESS_ENTER)
        screens->page = PAGE_NONE;
    else
        scroll_by_key(&screens->page_scroll, key);
}

static void press_on_list(struct screens *screens, int key)
{
    bool is_followed = screens->watch->found->model->followed;
    if (key == 's' || key == 'S') {
        turn_order(screens, key == 's' ? 1 : ORDER_COUNT - 1);
    } else if (key == 'p' || key == ' ') {
        screens->is_paused = is_followed && !screens->is_paused;
    } else if (key == 'z' && is_followed) {
        watch_set_zero(screens->watch);
        screens->is_current = false;
    } else if (key == PRESS_BACK || key == PRESS_LEFT) {
        close_callers(screens);
    } else if (screens->shows_callers) {
        screens->is_current = !caller_list_press(&screens->callers, key);
    } else if (key == PRESS_ENTER || key == PRESS_RIGHT) {
        open_callers(screens);
    } else {
        place_list_press(&screens->places, key);
    }
}

void screens_press(struct screens *screens, int key)
{
    if (key == 'q' || key == 'Q' || key == PRESS_HANGUP) {
        screens->is_done = true;
    } else if (key == CONTROL_L) {
        terminal_distrust();
    } else if (key == '?' || key == 'h' || key == 'w') {
        unsigned page = key == 'w' ? PAGE_WARNINGS : PAGE_HELP;
        screens->page = screens->page == page ? PAGE_NONE : page;
        screens->page_scroll = (struct scroll){0};
    } else if (screens->page) {
        press_on_page(screens, key);
    } else {
        /* A key means the row that the user sees, so new figures wait until it has had its say. */
        if (!screens->is_current)
            bring_up_to_date(screens);
        press_on_list(screens, key);
    }
}
