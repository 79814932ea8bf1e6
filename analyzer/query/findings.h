/* What was found: one kind of memory in a model. Queries take this, and give rows. */
#pragma once

#include "analyzer/model/ages.h"
#include "analyzer/model/slices.h"
#include "analyzer/model/timeline.h"
#include "analyzer/query/metric.h"
#include "analyzer/query/outline.h"

/* It owns the model and the listeners, and must not move. */
struct findings {
    struct model *model;
    enum exp_kind kind;
    struct figures totals; /* set by findings_settle */
    struct outline outline;

    /* NULL, unless they were asked to listen before the replay. */
    struct ages *ages;
    struct slices *slices;
    struct timeline *timeline;
};

/* The rules must outlast it. */
void findings_init(struct findings *found, const struct place_rules *rules);
/* For another replay, of the same kind and under the same rules. The first must outlast it. */
void findings_init_like(struct findings *found, const struct findings *first,
                        const struct selection *selection);
void findings_deinit(struct findings *found);
/* After the replay, or a step of it: sets the totals, and adds the kind's warnings. */
void findings_settle(struct findings *found);

/* Whether the site is of this kind, and has anything to show. */
static inline bool findings_have_site(const struct findings *found, size_t site)
{
    const struct site *own = &found->model->sites[site];
    return own->kind == found->kind && account_is_used(&own->account);
}

static inline struct path site_path(struct findings *found, uint32_t site)
{
    return outline_path(&found->outline, found->model->sites[site].stack);
}

static inline struct frame_walk site_walk(struct findings *found, uint32_t site)
{
    return outline_walk(&found->outline, found->model->sites[site].stack);
}

/* Those sites, for the caller to free. */
struct row *site_rows(const struct findings *found, size_t *count);
/* What to rank by if nothing says otherwise. Live statistics keep no peak by site. */
static inline enum metric findings_usual_metric(const struct findings *found)
{
    return found->model->from_statistics ? METRIC_LEAKED_BYTES : METRIC_PEAK_BYTES;
}

/* They book the whole peak on a site of its own, so a 0 at another says nothing. */
static inline bool findings_know_peak(const struct findings *found, const struct figures *figures)
{
    return !found->model->from_statistics || figures->peak_bytes;
}

/* Whether what is left has leaked, and is not merely live at some moment. */
bool findings_saw_end(const struct findings *found);
/* Whether it is what was still live when `collect -P` detached. */
bool findings_end_at_detach(const struct findings *found);
/* Whether some processes are unfinished, and others have ended and leaked. */
static inline bool findings_have_ended_leaks(const struct findings *found)
{
    return (found->model->has_unfinished || found->model->followed) &&
           found->totals.lasting_blocks < found->totals.leaked_blocks;
}

/* Whether what helpers have leaked stands apart from what is lasting. */
static inline bool findings_have_helpers(const struct findings *found)
{
    return !findings_have_ended_leaks(found) &&
           found->totals.lasting_blocks < found->totals.leaked_blocks;
}

/* The processes that have a part in what is left, and those of them whose part is not lasting. */
struct leakers {
    size_t all, passing;
};

struct leakers leaking_processes(const struct findings *found);
/* Of the sites that only launchers have. */
struct figures launchers_figures(const struct findings *found);
/* The peak of another kind that is worth pointing to, or 0. */
uint64_t other_peak(const struct findings *found, enum exp_kind kind);
