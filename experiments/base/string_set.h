/* Distinct strings, numbered from 0 in the order of their arrival. Starts zeroed. */
#pragma once

#include "experiments/base/id_map.h"
#include "experiments/base/memory.h"

struct string_set {
    struct string_list list; /* a string never moves */
    struct id_map numbers;
};

/* The string's number; it is new if that equals the count before the call. */
size_t string_set_add(struct string_set *set, const char *string);
/* The count, if the string is not there. */
size_t string_set_find(const struct string_set *set, const char *string);
/* The set's own copy; NULL for NULL. */
const char *string_set_intern(struct string_set *set, const char *string);
const char *string_set_format(struct string_set *set, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));
void string_set_clear(struct string_set *set);
