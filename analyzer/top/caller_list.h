/* The screen of an opened place: its caller tree. */
#pragma once

#include "analyzer/top/caller_tree.h"
#include "analyzer/top/grid.h"
#include "analyzer/top/scroll.h"

struct caller_list {
    struct caller_tree tree;
    struct scroll scroll;
};

void caller_list_init(struct caller_list *list, uint32_t place);
void caller_list_deinit(struct caller_list *list);
/* From a settled watch. */
void caller_list_update(struct caller_list *list, const struct watch *watch, enum order order);
void caller_list_draw(struct caller_list *list, struct grid *grid);
/* Gives whether the list now needs an update. */
bool caller_list_press(struct caller_list *list, int key);
