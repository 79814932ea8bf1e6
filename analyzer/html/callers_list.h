/* The lines of callers that the page refers to, each once. */
#pragma once

#include "analyzer/html/place_rows.h"

/* Start with `found` set. */
struct callers_list {
    struct findings *found;
    struct string_set lines;
    struct id_map numbers; /* site -> 1 + its line */
};

size_t callers_list_number(struct callers_list *list, uint32_t site);
/* The member `callers`. */
void callers_list_write(const struct callers_list *list, struct json *json);
void callers_list_deinit(struct callers_list *list);
