/* Figures by function or line: with all that it calls, and for what has its place there. */
#pragma once

#include "analyzer/query/findings.h"

struct tally {
    struct figures inclusive; /* of the stacks that hold it, each once */
    struct figures exclusive; /* of those whose place it is */
    uint32_t line;            /* in the outline: the one under which most was allocated */
    bool is_plumbing;         /* only ever a wrapper, before main, or a script's interpreter */
    uint64_t script_bytes;    /* allocated under a script or Java frame */
    uint64_t line_bytes;
    size_t last_site;
};

/* Indexed by the grain's numbers, for the caller to free. Only those with `last_site` are used. */
struct tally *tallies_by(struct findings *found, enum grain grain, size_t *count);
/* Of the tallies, sorted, for the caller to free. By exclusive figures, those without any come
 * last, in the order of their inclusive ones. */
struct row *tally_rows(const struct tally *tallies, size_t *count, enum metric metric,
                       bool exclusive, bool with_plumbing);
