/* The first screen: every place, in the chosen order. */
#pragma once

#include "analyzer/top/grid.h"
#include "analyzer/top/scroll.h"

/* Starts zeroed. */
struct place_list {
    struct top_row *rows;
    struct scroll scroll;
};

void place_list_deinit(struct place_list *list);
/* From a settled watch. */
void place_list_update(struct place_list *list, const struct watch *watch, enum order order);
void place_list_draw(struct place_list *list, struct grid *grid);
void place_list_press(struct place_list *list, int key);
/* Gives the selected place, with which the selection then stays; NO_PLACE if there is none. */
uint32_t place_list_hold(struct place_list *list);
