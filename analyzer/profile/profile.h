/* What exports and the server are made from: one kind of memory in the model, with its history.
 * The figures come from packets or, after `collect --live -H off`, from live statistics. */
#pragma once

#include "analyzer/model/timeline.h"
#include "analyzer/profile/blocks.h"
#include "analyzer/profile/snapshots.h"
#include "analyzer/views/outline.h"

/* Start with `report` and `served` set, and the rest zeroed. */
struct profile {
    struct report *report;
    bool served; /* it keeps blocks and lives, and follows a single experiment */

    bool following;
    struct outline outline;
    struct snapshots snapshots; /* empty for several experiments, whose clocks need not agree */
    struct timeline *timeline;
    struct site_lives lives;

    /* Live statistics know no place's share of the peak, and no time before they were read. */
    bool from_statistics;
    uint64_t first_reading;

    struct replay *replay;
    struct experiment *experiment; /* valid only while following */
    uint64_t start_time;
    size_t started_experiments;
    size_t lasting_warnings; /* the others describe a moment, and are taken back */
    struct block_register blocks;
    struct statistics *statistics;
};

/* Reads all that is recorded so far. Close it, also after a failure. */
bool profile_open(struct profile *profile, const struct string_list *paths,
                  struct exp_error *error);
/* Takes in what is new, or so much that it takes a moment; then the model is `behind`. A failure
 * ends the following, and becomes a warning. */
void profile_follow(struct profile *profile);
/* Brings the report's totals, the snapshots and the warnings up to date. */
void profile_settle(struct profile *profile);
void profile_close(struct profile *profile);

/* Whether the site is of the profile's kind, and has anything to show. */
bool profile_has_site(const struct profile *profile, uint32_t site);

/* What the running processes hold. */
struct live_figures {
    uint64_t blocks, bytes;
};

struct live_figures site_live_figures(const struct site *site);
struct live_figures profile_live_totals(const struct profile *profile);
/* The members that the analyzer's views have, and `recording`, `behind`, `duration` and `live`. */
void profile_totals_json(struct profile *profile, struct json *json);
/* The live blocks while following, and the leaked ones afterwards. */
void profile_each_block(struct profile *profile, block_visitor *visit, void *context);
