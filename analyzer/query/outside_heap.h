/* Memory that is resident outside the recorded blocks: whose it is, and how to get to see it. */
#pragma once

#include "analyzer/model/model.h"

/* The process that has most, if any has enough to be warned of; else NULL. */
const struct model_process *outside_heap_process(const struct model *model);
/* False if no recorded call has mapped any of it. */
bool outside_heap_mapper(struct model *model, const struct outside_heap *outside,
                         struct source_frame *frame);

void warn_of_outside_heap(struct model *model, enum exp_kind kind);
