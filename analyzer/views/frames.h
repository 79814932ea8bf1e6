/* Frames as views show them. The caller frees the strings. */
#pragma once

#include "analyzer/views/report.h"

/* `file:line`, else the object, else "". Unless `whole_path`, without directories. */
char *frame_location(const struct source_frame *frame, bool whole_path);
/* What every stack ends in, and tells nothing. */
bool frame_is_startup(const struct source_frame *frame);
/* The callers of `callee` from the walk's position outward, as `a < b < c`, in about `width`
 * columns. Repeats and standard libraries are left out, and `?` stands for frames without names
 * before one with a name. From a script or Java frame on, only such frames are named. */
char *frames_in_line(struct frame_walk walk, const char *callee, size_t width);

// clang-format off
#define PLACE_COLUMNS                                                        \
    {"function", "Place", COLUMN_TEXT}, {"file", NULL, COLUMN_TEXT},         \
    {"line", NULL, COLUMN_NUMBER}, {"object", NULL, COLUMN_TEXT}
// clang-format on

/* The cells of PLACE_COLUMNS. Text has them in one, shortened. */
void table_place(struct table *table, const struct report *report, const struct source_frame *frame,
                 bool with_line);

/* As members of the open object. */
void json_frame(struct json *json, const struct source_frame *frame);
/* The members `truncated` and `frames`, with nothing folded. */
void json_stack(struct json *json, struct call_tree *tree, uint32_t stack);
