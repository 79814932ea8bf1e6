/* The model's wrong frees as rows. */
#pragma once

#include "analyzer/query/places.h"

/* As in JSON, and in words. */
const char *fault_name(enum free_fault fault);
const char *fault_title(enum free_fault fault);

/* A copy, for the caller to free: the faults that corrupt the heap first, then the most frequent.
 */
struct wrong_free *wrong_frees_ranked(const struct model *model);
/* Where the block was allocated, or else where it was freed. */
struct culprit wrong_free_culprit(struct findings *found, const struct wrong_free *wrong);
