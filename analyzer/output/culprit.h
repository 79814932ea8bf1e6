/* Where a row's figure comes from: the callers of its largest stack, and the user's own frame. */
#pragma once

#include "analyzer/output/table.h"
#include "analyzer/query/places.h"

/* `parse a.c:12 < ... < main a.c:40` in about `width` columns, for the caller to free. It always
 * reaches the own frame. Libraries of the language and repeats are left out, and `?` stands for
 * frames without names. */
char *culprit_callers(const struct culprit *culprit, size_t width);
/* That after `from`, `mostly from` or `partly from`; "" if there are no callers. */
char *culprit_text(const struct culprit *culprit, size_t width);

// clang-format off
#define CULPRIT_COLUMN {"callers", "", COLUMN_REMARK}
// clang-format on
/* Only text has this column. */
void table_culprit(struct table *table, const struct culprit *culprit);

/* The frames, innermost first, as the member `key`; and the member `own`. */
void json_culprit(struct json *json, const char *key, const struct culprit *culprit);
