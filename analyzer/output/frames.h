/* Frames as views show them. The caller frees the strings. */
#pragma once

#include "analyzer/output/figures.h"

/* `file:line`, else the object, else "". Unless `whole_path`, without directories. */
char *frame_location(const struct source_frame *frame, bool whole_path);

// clang-format off
#define PLACE_COLUMNS                                                        \
    {"function", "Place", COLUMN_TEXT}, {"file", NULL, COLUMN_TEXT},         \
    {"line", NULL, COLUMN_NUMBER}, {"object", NULL, COLUMN_TEXT}
// clang-format on

/* The cells of PLACE_COLUMNS. Text has them in one, shortened. */
void table_place(struct table *table, const struct source_frame *frame, bool with_line);

/* As members of the open object. */
void json_frame(struct json *json, const struct source_frame *frame);
/* The same as PLACE_COLUMNS has in JSON. */
void json_place(struct json *json, const struct source_frame *frame);
/* The members `truncated` and `frames`, with nothing folded. */
void json_stack(struct json *json, struct call_tree *tree, uint32_t stack);
