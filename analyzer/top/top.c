#include "analyzer/top/top.h"

#include "analyzer/top/screens.h"
#include "analyzer/top/terminal.h"
#include "experiments/format/clock.h"

enum { REFRESH_MILLISECONDS = 1000 };
/* Where a refresh is slow, the next waits this many times as long, so that reading keeps up. */
enum { REST_PER_REFRESH = 3 };

static int64_t milliseconds_now(void)
{
    return (int64_t)(exp_clock_now(&(struct exp_clock){0}) / 1000000);
}

static bool is_reading(const struct screens *screens)
{
    return screens->watch->found->model->followed && !screens->is_paused;
}

/* Takes all that were typed, so that a held key does not queue up redrawings. */
static bool take_keys(struct screens *screens, int patience)
{
    bool any = false;
    for (int key; !screens->is_done && (key = terminal_key(any ? 0 : patience)) != PRESS_NONE;) {
        screens_press(screens, key);
        any = true;
    }
    return any;
}

/* Gives the time at which the next is due. */
static int64_t refresh(struct screens *screens, int64_t step_time)
{
    int64_t start = milliseconds_now();
    screens_draw(screens);
    int64_t end = milliseconds_now();
    return MAX(step_time + REFRESH_MILLISECONDS, end + REST_PER_REFRESH * (end - start));
}

static void interact(void *context)
{
    struct screens *screens = context;
    struct watch *watch = screens->watch;
    terminal_put(0, 0, STYLE_BOLD, "Looking up names...");
    terminal_show();
    screens_draw(screens);
    for (int64_t due = milliseconds_now() + REFRESH_MILLISECONDS;;) {
        int64_t patience =
            followed_is_behind(&watch->followed) ? 0 : MAX(due - milliseconds_now(), 0);
        bool was_pressed = take_keys(screens, is_reading(screens) ? (int)patience : -1);
        if (screens->is_done)
            return;
        if (was_pressed)
            screens_draw(screens);
        int64_t now = milliseconds_now();
        if (!is_reading(screens) || (now < due && !followed_is_behind(&watch->followed)))
            continue;
        watch_step(watch);
        /* A program that is only a few steps ahead is shown once those are taken. */
        if (!followed_is_behind(&watch->followed) || now >= due + REFRESH_MILLISECONDS / 4)
            due = refresh(screens, now);
    }
}

bool top_run(struct findings *found, const struct string_list *paths, enum order order,
             struct exp_error *error)
{
    if (!terminal_check(error))
        return false;
    struct watch watch;
    bool opened = watch_open(&watch, found, paths, error) && terminal_open(error);
    if (opened) {
        struct screens screens = {.watch = &watch, .order = order};
        bool had_memory = mem_try(interact, &screens);
        terminal_close();
        if (!had_memory)
            mem_exhausted();
        screens_deinit(&screens);
    }
    watch_close(&watch);
    return opened;
}
