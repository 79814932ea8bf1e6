/* A stack in text, a line for each frame from its place on. */
#pragma once

#include "analyzer/views/report.h"

/* With `is_first`, a place without a name gets a note on how to mend that. */
void stack_print(const struct report *report, uint32_t stack, bool is_first);
