/* Whatever is missing from a profile becomes a warning. */
#pragma once

#include "analyzer/model/model.h"

/* What the logs and the control files say, and what the reader had to skip. */
void warn_of_experiment(struct model *model, const struct experiment *experiment,
                        uint64_t start_time);
/* The last of those alone. */
void warn_of_damage(struct model *model, const struct experiment *experiment);
/* What the replay found in one kind of memory. */
void warn_of_kind(struct model *model, enum exp_kind kind);
/* What went wrong while looking up names; so this comes after the views. */
void warn_of_symbols(struct model *model);

/* Says how to get names, if this is a frame of a stripped binary. */
void note_if_nameless(struct model *model, const struct source_frame *frame);

/* After a fork, a pause or a loss, and with a size range or sampling. */
bool expects_unknown_frees(const struct exp_process *process);
