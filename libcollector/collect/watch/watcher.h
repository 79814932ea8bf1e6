/* Watches the recorded processes for what may take long: readings of their resident memory, and
 * copies of their binaries. It runs on a thread of its own, so that packing never waits. It also
 * starts and stops the taking of notes. */
#pragma once

#include "libcollector/collect/launch/run.h"

struct watcher;

/* Call before the program runs, since it may remove its own file. */
struct watcher *watcher_create(const struct run *run, const char *program);
uint32_t *watcher_bell(struct watcher *watcher);
/* Only until watcher_start. */
struct readings *watcher_readings(struct watcher *watcher);
/* Also after watcher_finish, and in a child that was forked since. */
void watcher_start(struct watcher *watcher);
/* Once the program has ended: archives what is left. */
void watcher_finish(struct watcher *watcher);
