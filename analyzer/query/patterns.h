/* The user's patterns against the frames and processes that there are. */
#pragma once

#include "analyzer/query/findings.h"

/* Whether the word after a view names this frame's function or its file. */
bool subject_matches(const char *pattern, const struct source_frame *frame);
/* Warns of each pattern that matches nothing. `baseline` may be NULL. */
void warn_of_unused_patterns(struct findings *found, struct findings *baseline,
                             const struct string_list *subjects);
