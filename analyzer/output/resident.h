/* What a report says about a process that is much bigger than its heap. */
#pragma once

#include "analyzer/output/json.h"
#include "analyzer/query/findings.h"

/* The summary's line, if there is such a process. It leaves the cause to a warning or a view. */
void resident_print(const struct findings *found, FILE *file);
/* The members of these names, where they apply. */
void bigger_than_heap_json(const struct findings *found, struct json *json);
void outside_heap_json(const struct findings *found, struct json *json);
