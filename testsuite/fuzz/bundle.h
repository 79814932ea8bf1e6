/* An experiment's files as one input: a series of "\n=== NAME OFFSET\n", each followed by bytes of
 * that file. What no part covers is zero, so that chunks need no padding. */
#pragma once

#include "testsuite/fuzz/target.h"

#define BUNDLE_EXPERIMENT "M_r0.er" /* a rank, so that `ranks` has something to show */

/* Writes the files into a new BUNDLE_EXPERIMENT. */
void bundle_extract(const uint8_t *data, size_t size);
/* Mutates one part of the files in `names`, which ends with NULL. Returns the new size. */
size_t bundle_mutate(uint8_t *data, size_t size, size_t max_size, unsigned seed,
                     const char *const *names);
