/* Which function of one experiment is which of another, though the program was rebuilt. */
#pragma once

#include "analyzer/query/findings.h"

enum side { SIDE_OLD, SIDE_NEW, SIDE_COUNT };

/* For each side, an array by line of its outline, which the caller frees. Lines of functions that
 * are counterparts get equal numbers. */
void counterparts_find(struct findings *const sides[SIDE_COUNT], uint32_t *numbers[SIDE_COUNT]);
