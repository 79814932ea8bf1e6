/* Follows `roster`, in which each recorded process announces itself. */
#pragma once

#include "experiments/base/string_set.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct roster_entry {
    uint32_t pid;            /* in its own PID namespace */
    uint32_t number_in_proc; /* 0 until someone has looked it up */
    char lineage[NAME_MAX + 1];
    char directory[NAME_MAX + 1]; /* relative to the top directory; "." for the first process */
};

struct roster {
    int file;
    uint64_t offset; /* of the buffer's start */
    size_t length, used;
    char buffer[4096];
    struct string_set seen;
};

void roster_open(struct roster *roster, int top);
void roster_close(struct roster *roster);
/* False when there is no further whole line for now. Malformed lines are skipped, and so are those
 * that repeat a lineage: two packers would spoil its files. */
bool roster_next(struct roster *roster, struct roster_entry *entry);
