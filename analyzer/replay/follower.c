#include "analyzer/replay/follower.h"

enum { EVENTS_PER_STEP = 1 << 20 };

void follower_close(struct follower *follower)
{
    if (follower->replay)
        replay_close(follower->replay);
    follower->replay = NULL;
    follower->model->followed = false;
}

static bool advance(struct follower *follower, uint64_t events, struct exp_error *error)
{
    bool advanced = replay_advance(follower->replay, events, error);
    follower->model->followed = advanced && follower->model->running;
    if (!follower->model->followed)
        follower_close(follower);
    return advanced;
}

bool follower_open(struct follower *follower, const struct string_list *paths,
                   struct exp_error *error)
{
    struct model *model = follower->model;
    struct string_list expanded = {0};
    for (size_t i = 0; i < paths->count; i++)
        exp_expand_path(paths->items[i], &expanded);
    bool follows = expanded.count == 1 && replay_selects_rank(model->selection, expanded.items[0]);
    if (follows)
        follower->replay = replay_open(model, expanded.items[0], error);
    uint64_t events = follower->opens_in_steps ? EVENTS_PER_STEP : UINT64_MAX;
    bool done = follows ? follower->replay && advance(follower, events, error)
                        : replay_paths(model, paths, true, error);
    if (model->running && !follows)
        model_warn(model, "not_followed", true,
                   "several experiments are read only once; name one alone to follow it");
    follower->lasting_warnings = model->warning_count;
    string_list_clear(&expanded);
    return done;
}

void follower_step(struct follower *follower)
{
    if (!follower->replay)
        return;
    struct model *model = follower->model;
    model_take_back_warnings(model, follower->lasting_warnings);
    struct exp_error error;
    if (!advance(follower, EVENTS_PER_STEP, &error))
        model_warn(model, "not_followed", true, "the experiment can no longer be followed: %s",
                   error.message);
    follower->lasting_warnings = model->warning_count;
}

void follower_settle(struct follower *follower)
{
    model_take_back_warnings(follower->model, follower->lasting_warnings);
    if (!follower->replay)
        return;
    replay_show_trends(follower->replay);
    replay_warn(follower->replay);
}
