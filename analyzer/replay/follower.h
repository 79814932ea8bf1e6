/* Keeps a model up to date with an experiment that is still being recorded. */
#pragma once

#include "analyzer/replay/replay.h"

/* Start with `model` set. */
struct follower {
    struct model *model;
    bool opens_in_steps;     /* follower_open takes only the first step */
    struct replay *replay;   /* while `model->followed` */
    size_t lasting_warnings; /* the others describe a moment, and are taken back */
};

/* Reads all that is recorded so far. Only a single experiment is followed. */
bool follower_open(struct follower *follower, const struct string_list *paths,
                   struct exp_error *error);
/* Takes in what is new, or so much that it takes a moment; then the model is `behind`. A failure
 * ends the following, and becomes a warning. */
void follower_step(struct follower *follower);
/* Leaves the model with the trends and warnings that hold now. */
void follower_settle(struct follower *follower);
void follower_close(struct follower *follower);
