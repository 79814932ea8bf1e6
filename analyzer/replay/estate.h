/* Inside the replay: the blocks of a process that has ended before its descendants. Each belongs to
 * the oldest heir that still has a copy. They stay in the heap that they were in, so that handing
 * on a large heap costs little. */
#pragma once

#include "analyzer/replay/heap_end.h"
#include "analyzer/replay/member.h"

/* For a member that ends while it has open forks. What no heir has a copy of leaves. */
void estate_create(struct member *late, const struct ending *ending);
void estate_destroy(struct estate *estate);

/* After member_adopt: the child is an heir wherever its parent is. */
void heir_join(struct member *child);
/* It has begun to run, and has a level that what has passed to it can count in. */
void heir_begin(struct member *member, uint64_t time);
/* What it owns passes on, or leaves. The last heir leaves all to whoever destroys the heap. */
void heir_end(struct member *member, const struct ending *ending);
/* The heap of the malloc block at this address, if that has passed to the member; or NULL. */
struct process_heap *heir_find(const struct member *member, uint64_t address);
/* Makes a later heir_find fast. */
void heir_prefetch(const struct member *member, uint64_t address);
/* For a release of an address that is not the member's own. True if it freed a selected block. */
bool heir_release(struct member *member, const Heap_packet *packet);
