/* Findings that keep up with an experiment which is still being recorded. */
#pragma once

#include "analyzer/query/findings.h"
#include "analyzer/replay/follower.h"

/* Open and close it through its `follower`. */
struct followed {
    struct findings *found;
    struct follower follower;
    bool is_settled; /* the totals, trends and warnings are those of the latest step */
};

struct followed followed_of(struct findings *found);
/* Takes in what is new. */
void followed_step(struct followed *followed);
/* Whether more is recorded than the steps so far have read. */
bool followed_is_behind(const struct followed *followed);
/* Brings the findings up to date with the latest step. False if they were so already. */
bool followed_settle(struct followed *followed);
