/* Views. Each registers itself in its own file:
 *
 *     ANALYZER_VIEW(leaks, .name = "leaks", .summary = "...", .show = show_leaks);
 */
#pragma once

#include "analyzer/output/table.h"
#include "experiments/base/error.h"
#include "experiments/base/registry.h"
#include "experiments/format/packet.h"

/* The model, the user's choices and the output: see report.h. */
struct report;
struct model;

struct view {
    const char *name;
    const char *summary; /* one line, in lower case */
    const char *alias;   /* another name that gprofng has for it, or NULL */
    bool takes_subject;  /* a function or file may follow its name */
    bool skips_replay;   /* it needs only the experiments' paths */
    bool needs_events;   /* live statistics alone give it nothing to show */
    /* Optional. Runs before the replay, to add an observer to the model; gives `state`. */
    void *(*prepare)(struct report *report);
    bool (*show)(struct report *report, void *state, struct exp_error *error);
    /* Optional. The kind to show, after the replay, if this is the only view and the user chose
     * none. */
    enum exp_kind (*default_kind)(const struct model *model);
    void (*release)(void *state); /* optional */
};

#define ANALYZER_VIEW(id, ...) REGISTRY_ADD(analyzer_views, struct view, id, __VA_ARGS__)
REGISTRY_DECLARE(analyzer_views, struct view);
