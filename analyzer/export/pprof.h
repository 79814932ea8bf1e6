/* pprof's profile.proto, compressed with gzip, with the four usual sample types of a heap. */
#pragma once

#include "analyzer/query/findings.h"

#include <stdio.h>

/* "In use" is what is live while the model is followed, and what has leaked afterwards. `metric`
 * is what viewers show first; if it is a class, all classes follow the usual types. */
void pprof_write(struct findings *found, enum metric metric, FILE *file);
/* Whether a sample type has that figure. */
bool pprof_has_metric(enum metric metric);
