/* The top of the screen: how the program is doing, the totals and the warnings. */
#pragma once

#include "analyzer/top/watch.h"

/* As much of it as suits the terminal's height. Gives the number of lines. */
int heading_draw(const struct watch *watch, bool is_paused);
/* All of it, as lines of text. */
void heading_in_full(const struct watch *watch, bool is_paused, struct string_list *lines);
