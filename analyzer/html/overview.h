/* The parts of the page's data that are no stacks: the heading, totals, warnings, what else can be
 * chosen, the command line, and the timeline. */
#pragma once

#include "analyzer/html/page.h"

/* As members of the open object. */
void overview_write(const struct page *page, struct json *json);
