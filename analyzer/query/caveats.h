/* What a reader must know to trust an answer. These add to the model's warnings. */
#pragma once

#include "analyzer/model/model.h"

/* What the replay found in one kind of memory. */
void warn_of_kind(struct model *model, enum exp_kind kind);
/* For a kind that the user did not choose: malloc, beside Java objects. */
void warn_of_default_kind(struct model *model, enum exp_kind kind);
/* For a gate: a recording that misses nothing, but would pass for the wrong reason. */
void warn_of_easy_pass(struct model *model, enum exp_kind kind);
/* For a gate: a program that failed, or that ended unlike the baseline's, which may be NULL. */
void warn_of_exit_status(struct model *model, const struct model *baseline);
/* For a question about resident memory that no reading answers. */
void warn_of_missing_readings(struct model *model, bool fails_check);
/* What went wrong while looking up names; so this comes after the views. */
void warn_of_symbols(struct model *model);
/* Says how to get a better name for a place, if its binary is stripped or has no lines. */
void note_if_nameless(struct model *model, const struct source_frame *frame);
