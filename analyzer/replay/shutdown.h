/* Inside the replay: the marker that a script module sets just before its interpreter starts to
 * free everything. What is live then is what the script has kept. Times are on the packet clock. */
#pragma once

#include "analyzer/replay/family.h"

/* Sets the members' `shutdown_time`; after each refresh of the experiment. */
void shutdowns_find(struct family *family, struct experiment *experiment);
/* That of the last selected process, if `--at` asks for it and any has one; or else 0. */
uint64_t shutdowns_asked_for(const struct selection *selection, struct family *family,
                             const struct experiment *experiment);

/* Before anything that the member did at `time`. Past its shutdown, it is judged as it stood. */
void shutdown_reach(struct member *member, uint64_t time);
/* As it ends, once the model knows how. */
void shutdown_book(const struct member *member);
