/* A page with the follower that keeps it up to date. */
#pragma once

#include "analyzer/following/followed.h"
#include "analyzer/html/part.h"

struct subject {
    struct page *page;
    struct page_part *part; /* that holds the page; NULL for the whole */
    struct followed followed;
};

/* Browsers may look at different parts at once. */
enum { MOST_PARTS = 4 };

/* It must not move. */
struct subjects {
    struct page page;
    struct subject whole;
    struct subject parts[MOST_PARTS]; /* the one that was last asked for comes first */
    size_t part_count;
};

/* Reads all that is recorded so far into fresh findings. Close it, also after a failure. */
bool subjects_open(struct subjects *subjects, struct findings *found, struct page_options options,
                   struct exp_error *error);
void subjects_close(struct subjects *subjects);
/* Takes in what is new. Gives whether any of them is still behind the program. */
bool subjects_step(struct subjects *subjects);
/* Settled, and valid until the next call. Without a kind and a scope, it is the whole. The first
 * request for a part reads the experiment again. NULL on failure. */
struct subject *subjects_find(struct subjects *subjects, const char *kind, const char *scope,
                              struct exp_error *error);
