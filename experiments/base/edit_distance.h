/* For the "did you mean" of both commands. */
#pragma once

#include <stddef.h>

/* Insertions, deletions, replacements and swaps of neighbours count one each. `typed` may have
 * capitals where `word` has none. SIZE_MAX if either is far longer than any option. */
size_t exp_edit_distance(const char *typed, const char *word);
