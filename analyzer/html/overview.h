/* The parts of the page's data that are no stacks: totals, warnings, processes and the timeline. */
#pragma once

#include "analyzer/profile/profile.h"

/* As members of the open object. */
void overview_write(struct profile *profile, struct json *json, size_t most_rows);

void json_shortened(struct json *json, const char *key, const char *text, size_t length);
