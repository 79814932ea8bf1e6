/* What the page can be narrowed to: one experiment of several, or one process or thread. */
#pragma once

#include "analyzer/query/findings.h"

enum page_scope_type { ONE_EXPERIMENT, ONE_PROCESS, ONE_THREAD };

struct page_scope {
    enum page_scope_type type;
    uint32_t number; /* an index in the model's experiments, a pid or a thread's id */
    char id[24];     /* such as process-4711 */
    uint32_t thread; /* one of the model's that is in it: the one that allocated most */
    struct figures figures;
    double share;
};

/* Those with the largest share of any total first, for the caller to free. */
struct page_scope *page_scopes(const struct findings *found, size_t *count);
/* For the caller to free. */
char *page_scope_title(const struct model *model, const struct page_scope *scope);
