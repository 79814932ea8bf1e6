/* Inside the replay: the single blocks that a process lists under `--live -H off`. They are those
 * of the present, or of its end. */
#pragma once

#include "analyzer/replay/member.h"

/* Those that it allocated before `time`. A fault shows in its statistics too. */
void listed_each_block(const struct member *member, uint64_t time, live_block_visitor *visit,
                       void *context);
/* Those of its ancestors of which it has a copy. */
void listed_each_inherited(const struct member *member, live_block_visitor *visit, void *context);
/* For one that ends before its descendants: puts its blocks into its heap, and into no account. */
void listed_fill_heap(struct member *member);
/* Takes in its frees of inherited blocks up to `time`. */
void listed_take_releases(struct member *member, uint64_t time);
