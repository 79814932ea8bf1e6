/* Feeds one experiment to a model. Several are replayed one after another, and add up. */
#pragma once

#include "analyzer/model/model.h"

struct replay;

/* NULL on failure. */
struct replay *replay_open(struct model *model, const char *path, struct exp_error *error);
/* Replays what is recorded so far. While `model->running`, call it again for what is new. If it
 * stops early, after about `events`, it sets that and `model->behind`. */
bool replay_advance(struct replay *replay, uint64_t events, struct exp_error *error);
/* After an advance, from 0 to 1. One that has a limit leaves it to the caller to show this. */
double replay_progress(const struct replay *replay);
/* Until the next advance, the model also has the trends of the processes that run. */
void replay_show_trends(struct replay *replay);
/* Adds the experiment's warnings as they stand. */
void replay_warn(const struct replay *replay);
/* The live blocks of the running processes that keep only live statistics. */
void replay_each_listed_block(const struct replay *replay, block_visitor *visit, void *context);
/* What is still live counts as leaked, and the experiment's warnings join the model's. */
void replay_close(struct replay *replay);

/* What cannot be opened passes, so that the replay reports it. */
bool replay_selects_rank(const struct selection *selection, const char *path);

/* Opens, advances and closes each path, and each selected rank of an MPI job. Without `packets`, it
 * reads only the logs, for their warnings. */
bool replay_paths(struct model *model, const struct string_list *paths, bool packets,
                  struct exp_error *error);
