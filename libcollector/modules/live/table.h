/* The table of places, as text or CSV. Safe in a signal handler if `naming` is. */
#pragma once

#include "libcollector/modules/live/location.h"

#include <heapledger/live.h>

struct table_style {
    enum heapledger_format format;
    enum naming naming;
    uint64_t min_bytes;
};

/* Returns 0 or an errno value. A closed pipe or a size limit raises no signal. */
int table_write(int descriptor, const struct table_style *style);
