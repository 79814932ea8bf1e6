/* Whatever is missing from a recording becomes a warning. */
#pragma once

#include "analyzer/model/model.h"

/* What the logs and the control files say, and what the reader had to skip. */
void warn_of_experiment(struct model *model, const struct experiment *experiment,
                        uint64_t start_time);
/* The last of those alone. */
void warn_of_damage(struct model *model, const struct experiment *experiment);
