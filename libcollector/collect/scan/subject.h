/* The process that a snapshot is taken of. */
#pragma once

#include "experiments/format/scan.h"
#include "libcollector/collect/launch/run.h"
#include "libcollector/collect/proc/listing.h"

struct scan_subject {
    const struct run *run;
    struct smaps_subject paths; /* its `pid` is that of a thread which lives */
    struct exp_control *control;
    struct exp_scan_request request; /* a copy */
    struct exp_scan_header header;
};

/* Notes why there is no snapshot, unless that is known already, and is false. */
bool subject_fail(struct scan_subject *subject, enum exp_scan_outcome outcome, int error);

/* Tells all waiting processes that `collect` is at work. */
void subject_beat(const struct run *run);
/* The same; fails if this one has stopped waiting. */
bool subject_is_waiting(struct scan_subject *subject);

/* Gives how many bytes it could read, from the start. */
size_t subject_read(const struct scan_subject *subject, uint64_t address, void *bytes, size_t size);
/* 0 if it cannot be read. */
uint64_t subject_word(const struct scan_subject *subject, uint64_t address);
