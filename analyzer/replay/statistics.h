/* Inside the replay: the live statistics of a process under `--live -H off`, which stand in for its
 * packets. The model holds its latest note of levels, or what was read from its file after that.
 * Times are on the packet clock. */
#pragma once

#include "analyzer/replay/heap_end.h"
#include "analyzer/replay/member.h"
#include "experiments/read/levels.h"

/* NULL for any other process, and for a hidden one; the functions below then do nothing. */
struct statistics *statistics_create(struct member *member);
void statistics_take_note(struct statistics *statistics, const struct exp_level_note *note);
/* Takes in its file as it is now, which is at `time`. */
void statistics_read(struct statistics *statistics, uint64_t time);
/* Adds the warnings that these are live statistics, and of what they lack. */
void statistics_warn(const struct statistics *statistics);
void statistics_each_block(struct statistics *statistics, block_visitor *visit, void *context);
/* For a block that is about to leak. */
void statistics_add_class(struct statistics *statistics, uint32_t site, uint64_t size,
                          enum reach reach);
/* For a process that ends before its descendants: its blocks go to its heap, to be handed on. */
void statistics_bequeath(struct statistics *statistics, uint64_t time);
/* What else is live leaves. Destroys them. */
void statistics_end(struct statistics *statistics, const struct ending *ending);
/* At a script's shutdown: tells the model which places have too few notes for a verdict. */
void statistics_shut_down(const struct statistics *statistics, uint64_t time);
