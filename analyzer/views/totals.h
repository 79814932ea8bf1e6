/* The totals with which a report begins. */
#pragma once

#include "analyzer/views/report.h"

/* Three or more lines of text. */
void totals_print(struct report *report);
/* The member `totals`, and those that qualify it. */
void totals_json(struct report *report);
/* Before a view that is only a table: the totals in JSON, and in text the selection, if any. */
void totals_begin(struct report *report);
