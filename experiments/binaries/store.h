/* The texts that come of reading binaries. Starts zeroed. */
#pragma once

#include "experiments/base/string_set.h"

struct sym_store {
    struct string_set strings;  /* names and paths */
    struct string_set problems; /* one line each, naming the file */
    struct id_map symbols;      /* from a demangled name to its symbol, both in `strings` */
};
