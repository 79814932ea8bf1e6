/* Copies the binaries that the stacks point into to `archives/`, with their debug files. A binary
 * is taken hold of as soon as it is named, and copied at leisure. */
#pragma once

#include "libcollector/collect/launch/run.h"

struct archiver;

struct archiver *archiver_create(const struct run *run, const char *program);

/* Takes in what a process has added to its map since `*offset`. */
void archiver_read_map(struct archiver *archiver, int directory, uint32_t pid, uint64_t *offset);

/* Works for a few milliseconds, and returns whether more is waiting. */
bool archiver_copy_some(struct archiver *archiver);
/* Copies the rest, and tells the user if something could not be copied. */
void archiver_finish(struct archiver *archiver);
