/* The output of Valgrind's Massif, as ms_print and massif-visualizer read it. */
#pragma once

#include "analyzer/views/report.h"

/* The findings need their history. */
/* Before the replay. */
void massif_prepare(struct findings *found);
bool massif_check(const struct report *report, struct exp_error *error);
void massif_write(const struct report *report);
