/* What a report says about a recording of `collect -P`. For others these write nothing. */
#pragma once

#include "analyzer/output/json.h"
#include "analyzer/query/findings.h"

/* How it has ended, as in "until collect detached"; NULL for ATTACHMENT_NONE. */
const char *attachment_end_text(enum attachment attachment);

/* The line that heads a report. */
void attached_print_heading(const struct model *model, FILE *file);
/* A line among the totals, if there were any. */
void attached_print_frees(const struct findings *found, FILE *file);
/* Of those two. */
size_t attached_lines(const struct findings *found);
/* The member `attached`. */
void attached_json(const struct findings *found, struct json *json);
