/* A model's warnings and notes. */
#pragma once

#include "analyzer/model/model.h"
#include "analyzer/output/table.h"

/* At most `limit`; what is missing comes before what is only worth saying. */
void warnings_print(const struct model *model, struct output *output, size_t limit);
/* The members warnings, warning_codes, notes and note_codes. */
void json_warnings(struct json *json, const struct model *model);
