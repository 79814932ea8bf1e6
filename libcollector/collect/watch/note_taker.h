/* Notes the processes' levels under `--live -H off`. It has a thread of its own, since reading
 * 100,000 places or thinning the file takes longer than a process waits for the watcher. */
#pragma once

#include "libcollector/collect/launch/run.h"

struct note_taker;

/* NULL in any other mode; the other functions accept that. */
struct note_taker *note_taker_create(const struct run *run);
/* Also after note_taker_finish, and in a child that was forked since. */
void note_taker_start(struct note_taker *taker);
/* There are new processes. */
void note_taker_wake(struct note_taker *taker);
/* From the watcher's thread, for a process that waits at a marker: notes its levels now. */
void note_taker_serve(struct note_taker *taker, const char *lineage);
/* Takes the last notes of the processes that have ended. False if memory has run out. */
bool note_taker_finish(struct note_taker *taker);
