/* Whether what a stack or a place has left is a leak that matters. */
#pragma once

#include "analyzer/model/model.h"

enum verdict_kind {
    VERDICT_NONE, /* nothing is left */
    VERDICT_ONE_OFF,
    VERDICT_LEVELLED_OFF,
    VERDICT_UNCLEAR,
    VERDICT_GROWING,
    VERDICT_UNKNOWN,
    VERDICT_UNCOLLECTED,
};

struct verdict {
    enum verdict_kind kind;
    /* The evidence. If it grows, that of the processes in which it does, and of their stacks whose
     * level moved. */
    uint64_t allocs, frees;
    uint64_t rise; /* bytes */
    double rate;   /* bytes a second; 0 where it would mean nothing */
    uint32_t process_count;
    uint32_t process, site; /* where it rose most */
};

/* `figures` is the sum of the sites'. Each process is judged by itself. */
struct verdict verdict_of(const struct model *model, const uint32_t *sites, size_t site_count,
                          const struct figures *figures);
/* NULL for none. */
const char *verdict_name(enum verdict_kind kind);
