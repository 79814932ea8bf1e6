/* Every option of `collect`: its spelling, its help and its effect. */
#pragma once

#include "libcollector/collect/options/options.h"

struct option_entry {
    const char *name;
    const char *value;      /* how the help shows it; NULL if there is none */
    const char *other_word; /* a long name that people may try instead, or NULL */
    /* Returns NULL, or what it expected instead of `value`. */
    const char *(*apply)(struct options *options, const char *value);
    const char *help;
};

/* Ended by an entry without a name. */
extern const struct option_entry option_table[];
