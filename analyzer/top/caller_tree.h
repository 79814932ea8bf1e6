/* All the callers of one place, as lines. A *branch* is a run of callers through which the same
 * stacks came: it has one set of figures, and can be folded to its first line. */
#pragma once

#include "analyzer/query/path_tree.h"
#include "analyzer/top/top_row.h"

struct caller_line {
    uint32_t node;   /* stays the same from one update to the next */
    uint32_t branch; /* in `branches` */
};

struct caller_branch {
    struct top_row row; /* its id is its first node */
    uint32_t depth;
    enum fold { FOLD_UNDECIDED, FOLD_NEEDLESS, FOLD_CLOSED, FOLD_OPEN } fold;
};

struct caller_tree {
    uint32_t place;
    bool opens_all; /* or else only the branches that matter, unless the user has folded them */
    struct caller_line *lines;
    size_t line_count;
    struct caller_branch *branches;
    size_t branch_count;

    struct path_tree paths;
    struct id_map last_nodes; /* site -> 1 + the node at which its path ends */
    struct id_map folds;      /* a branch's first node -> its fold */
    bool has_own_code;        /* or else the main program stands in for it */
};

void caller_tree_init(struct caller_tree *tree, uint32_t place);
void caller_tree_deinit(struct caller_tree *tree);
/* Makes the lines anew from a settled watch. */
void caller_tree_update(struct caller_tree *tree, const struct watch *watch, enum order order);

/* These show at the next update. */
void caller_tree_fold(struct caller_tree *tree, const struct caller_branch *branch, enum fold fold);
void caller_tree_reset_folds(struct caller_tree *tree, bool opens_all);

struct source_frame caller_tree_frame(const struct caller_tree *tree, const struct findings *found,
                                      uint32_t node);
bool caller_tree_is_own(const struct caller_tree *tree, struct findings *found, uint32_t node);
