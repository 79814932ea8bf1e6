/* Views. Each registers itself in its own file:
 *
 *     ANALYZER_VIEW(leaks, .name = "leaks", .summary = "...", .show = show_leaks);
 */
#pragma once

#include "analyzer/views/report.h"
#include "experiments/base/registry.h"

/* What a view shows if the user names no kind. A new one takes the usual kind. */
enum default_kind {
    SHOWS_MALLOC, /* with a warning if the usual kind is another */
    SHOWS_USUAL_KIND,
    SHOWS_JAVA,
    SHOWS_ALL_KINDS,
};

struct view {
    const char *name;
    const char *summary; /* one line, in lower case */
    const char *alias;   /* another name that gprofng has for it, or NULL */
    bool takes_subject;  /* a function or file may follow its name */
    bool skips_replay;   /* it needs only the experiments' paths */
    bool needs_events;   /* live statistics alone give it nothing to show */
    bool needs_history;  /* nor do they, unless their levels were noted */
    enum default_kind default_kind;
    /* Optional. Runs before the replay, to add a listener to the model; gives `state`. */
    void *(*prepare)(const struct report *report);
    bool (*show)(const struct report *report, void *state, struct exp_error *error);
    void (*release)(void *state); /* optional */
};

#define ANALYZER_VIEW(id, ...) REGISTRY_ADD(analyzer_views, struct view, id, __VA_ARGS__)
REGISTRY_DECLARE(analyzer_views, struct view);

/* By its name or alias; NULL if there is none. */
const struct view *view_find(const char *name);

/* Start with `view` set. Prepare it before the replay. */
struct chosen_view {
    const struct view *view;
    void *state;
};

void view_prepare(struct chosen_view *chosen, const struct report *report);
bool view_show(const struct chosen_view *chosen, const struct report *report,
               struct exp_error *error);
void view_release(const struct chosen_view *chosen);
