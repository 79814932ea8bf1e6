/* Frames as views show them. The caller frees the strings. */
#pragma once

#include "analyzer/views/report.h"

/* `file:line`, else the object, else "". Unless `whole_path`, without directories. */
char *frame_location(const struct source_frame *frame, bool whole_path);
/* The callers of `callee` from the walk's position outward, as `a < b < c`, in about `width`
 * columns. Repeats are left out, and `?` stands for any number of frames without names. */
char *frames_in_line(struct frame_walk walk, const char *callee, size_t width);

/* As members of the open object. */
void json_frame(struct json *json, const struct source_frame *frame);
/* The members `truncated` and `frames`, with nothing folded. */
void json_stack(struct json *json, struct call_tree *tree, uint32_t stack);
