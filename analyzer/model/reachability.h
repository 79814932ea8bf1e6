/* Gives each block of a pointer graph its class, as valgrind defines them. */
#pragma once

#include "analyzer/model/pointer_graph.h"

typedef bool site_test(void *context, uint32_t site);

/* Sets `reach`. Gives, for each lost block, the site of the block that heads its structure, or of
 * itself if that one is not selected; the caller frees the array. `is_suppressed` may be NULL. */
uint32_t *reachability_classify(struct pointer_graph *graph, site_test *is_suppressed,
                                void *context);
