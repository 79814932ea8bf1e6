/* The views that the page shows as the command line has them, such as the memory ledger. */
#pragma once

#include "analyzer/views/view.h"

enum { EMBEDDED_VIEW_COUNT = 6 };

/* It must not move. */
struct embedded_views {
    struct findings *found;
    struct question asked;
    struct chosen_view chosen[EMBEDDED_VIEW_COUNT];
};

/* Before the replay. */
void embedded_views_init(struct embedded_views *views, struct findings *found);
void embedded_views_deinit(struct embedded_views *views);
/* The member `views`. Each has the warnings that only it gives; the model does not keep those. */
void embedded_views_write(const struct embedded_views *views, struct json *json);

/* The text of the view `summary`, for the caller to free. */
char *embedded_summary(struct findings *found);
