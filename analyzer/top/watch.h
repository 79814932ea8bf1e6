/* The experiment that `top` follows, and what it keeps beside the findings. */
#pragma once

#include "analyzer/following/followed.h"
#include "analyzer/query/places.h"

/* A row's size, as in the summary: live while the program runs, and then leaked, or what a script
 * had at its shutdown. */
#define SIZE_METRIC METRIC_KEPT_BYTES

/* It must not move. */
struct watch {
    struct findings *found;
    struct followed followed;
    struct place_table places;
    struct id_map residents; /* running process -> its latest reading */
    /* What changes count from: the moment of catching up, until the user sets another. */
    struct {
        bool is_set;
        uint64_t time;
        uint64_t *sizes; /* by site */
        size_t site_count;
    } zero;
};

/* Takes the first step into fresh findings. Close it, also after a failure. */
bool watch_open(struct watch *watch, struct findings *found, const struct string_list *paths,
                struct exp_error *error);
void watch_close(struct watch *watch);
void watch_step(struct watch *watch);
void watch_settle(struct watch *watch);

void watch_set_zero(struct watch *watch);
/* Of its size, since the zero. */
int64_t watch_site_change(const struct watch *watch, uint32_t site);
/* The sum of the `residents`. */
uint64_t watch_resident(const struct watch *watch);
