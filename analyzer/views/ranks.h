/* How the peak is spread over the ranks of an MPI job. */
#pragma once

#include "analyzer/views/report.h"

/* Two lines of text, or members of the open object; nothing if there are no ranks. */
void ranks_write_balance(const struct report *report);
