/* The totals with which a report begins. */
#pragma once

#include "analyzer/views/report.h"

/* Three or more lines of text. */
void totals_print(struct report *report);
/* The member `totals`, and those that qualify it. */
void totals_json(struct report *report);
