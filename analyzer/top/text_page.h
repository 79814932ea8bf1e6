/* The screens that are only text: the help, and whatever else needs wrapping and scrolling. */
#pragma once

#include "analyzer/top/scroll.h"
#include "experiments/base/memory.h"

/* On all lines but the last. The scroll's selection is the first line in sight. */
void text_page_draw(const struct string_list *paragraphs, struct scroll *scroll);
void text_page_help(struct string_list *paragraphs);
