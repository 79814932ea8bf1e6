/* Feeds one experiment to a model. Several are replayed one after another, and add up. */
#pragma once

#include "analyzer/model/model.h"

struct replay;

/* NULL on failure. */
struct replay *replay_open(struct model *model, const char *path, struct exp_error *error);
/* Replays all that is recorded so far. While `model->live`, call it again for what is new. */
bool replay_advance(struct replay *replay, struct exp_error *error);
/* The same, but it may stop after about `events`; then it sets `model->behind` and `model->live`.
 */
bool replay_advance_by(struct replay *replay, uint64_t events, struct exp_error *error);
/* What is still live counts as leaked, and the experiment's warnings join the model's. */
void replay_close(struct replay *replay);

/* What cannot be opened passes, so that the replay reports it. */
bool replay_selects_rank(const struct selection *selection, const char *path);

/* Opens, advances and closes each path, and each selected rank of an MPI job. Without `packets`, it
 * reads only the logs, for their warnings. */
bool replay_paths(struct model *model, const struct string_list *paths, bool packets,
                  struct exp_error *error);
