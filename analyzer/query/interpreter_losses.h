/* Interpreters and virtual machines drop parts of their own heaps as they exit. That is lost, to
 * valgrind too, but it is no leak of the script's. */
#pragma once

#include "analyzer/query/findings.h"

/* "perl", "ruby", "python" or "the JVM", if the structures that this site heads are such; or NULL.
 */
const char *site_dropped_by(struct findings *found, uint32_t site);

struct interpreter_losses {
    const char *name; /* of the first; NULL if there are none */
    uint64_t bytes;
};

struct interpreter_losses interpreter_losses_of(struct findings *found);
