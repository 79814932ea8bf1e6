/* The user's patterns against the frames and processes that there are. */
#pragma once

#include "analyzer/query/findings.h"

/* Whether a word after a view names this frame's function or its file; true if there is none. */
bool subjects_match(const struct string_list *patterns, const struct source_frame *frame);
/* Warns of each pattern that matches nothing. `baseline` may be NULL. */
void warn_of_unused_patterns(struct findings *found, struct findings *baseline,
                             const struct string_list *subjects);
