/* The parts of the page's data that are no stacks: totals, warnings, processes and the timeline. */
#pragma once

#include "analyzer/output/totals.h"

/* As members of the open object. */
void overview_write(const struct findings *found, struct json *json, size_t most_rows);

void json_shortened(struct json *json, const char *key, const char *text, size_t length);
