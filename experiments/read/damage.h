#pragma once

#include "experiments/base/string_set.h"

/* Notes in a sentence what a reader had to skip. Only the first few notes are kept. */
void exp_damage_add(struct string_set *damage, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
