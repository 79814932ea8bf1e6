/* The output of Valgrind's Massif, as ms_print and massif-visualizer read it. */
#pragma once

#include "analyzer/profile/profile.h"

bool massif_check(const struct profile *profile, struct exp_error *error);
void massif_write(struct profile *profile, FILE *file);
