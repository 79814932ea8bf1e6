#include "analyzer/following/followed.h"

#include "analyzer/query/patterns.h"

struct followed followed_of(struct findings *found)
{
    return (struct followed){found, .follower = {.model = found->model}};
}

void followed_step(struct followed *followed)
{
    followed->is_settled &= !followed->found->model->followed;
    follower_step(&followed->follower);
}

bool followed_is_behind(const struct followed *followed)
{
    return followed->found->model->followed && followed->found->model->behind;
}

bool followed_settle(struct followed *followed)
{
    if (followed->is_settled)
        return false;
    follower_settle(&followed->follower);
    findings_settle(followed->found);
    /* A pattern may yet match what has not been read. */
    if (!followed_is_behind(followed))
        warn_of_unused_patterns(followed->found, NULL, &(struct string_list){0});
    followed->is_settled = true;
    return true;
}
