/* Which screen is shown, and what each key does. */
#pragma once

#include "analyzer/top/caller_list.h"
#include "analyzer/top/place_list.h"

/* Start with `watch` and `order` set. */
struct screens {
    struct watch *watch;
    enum order order;
    bool is_paused, is_done;
    bool is_current; /* the lists are those of the watch, the order and the folds */
    struct place_list places;
    bool shows_callers;
    struct caller_list callers;
    enum { PAGE_NONE, PAGE_HELP, PAGE_WARNINGS } page; /* in front of either list */
    struct scroll page_scroll;
};

void screens_deinit(struct screens *screens);
/* Settles the watch first. */
void screens_draw(struct screens *screens);
void screens_press(struct screens *screens, int key);
