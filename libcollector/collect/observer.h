/* Watches the recorded processes for what may take long: samples of their resident memory, and
 * copies of their binaries. It runs on a thread of its own, so that packing never waits. */
#pragma once

#include "libcollector/collect/run.h"

struct observer;

/* Call before the program runs, since it may remove its own file. */
struct observer *observer_create(const struct run *run, const char *program);
uint32_t *observer_bell(struct observer *observer);
void observer_start(struct observer *observer);
/* Once the program has ended: archives what is left. */
void observer_finish(struct observer *observer);
