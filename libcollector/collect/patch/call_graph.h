/* Where a binary's functions lead by direct calls and jumps. */
#pragma once

#include "experiments/base/range_set.h"
#include "libcollector/collect/patch/function_list.h"

/* Adds the function at `address`, and all that it leads to. */
void call_graph_reach(const struct function_list *list, uint64_t address,
                      struct range_set *reached);

/* Whether it leads to a call through a pointer, or into another binary. */
bool call_graph_calls_out(const struct function_list *list, uint64_t address);
