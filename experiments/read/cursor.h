/* All of an experiment's heap packets as they were recorded (AUX, FOREIGN, failed and unjoined
 * PAIRED ones too), merged in time order, up to each process's stop. Equal times keep their order
 * within a lane, and packing changes no order. Memory does not grow with the number of packets.
 *
 *     while ((step = exp_cursor_next(cursor, &batch, error)) != EXP_STEP_DONE) ...
 *
 * On a running experiment, a packet that its thread published late can be slightly older than the
 * one before it. */
#pragma once

#include "experiments/read/experiment.h"

enum exp_step {
    EXP_STEP_PACKETS,
    EXP_STEP_PROCESS_BEGIN, /* before its first packet */
    EXP_STEP_PROCESS_END,   /* after its last; never for a process that still runs */
    /* Running experiments: all that is certain so far has been delivered. To follow, sleep a little
     * and call again; the cursor then refreshes the experiment. */
    EXP_STEP_CAUGHT_UP,
    EXP_STEP_DONE,
    EXP_STEP_ERROR,
};

struct exp_batch {
    struct exp_process *process;
    const Heap_packet *packets; /* valid until the next call */
    size_t count;
    uint64_t time; /* of a beginning or an end; when caught up, how far */
};

struct exp_cursor;

/* Over one process, or over all if `only` is NULL. */
struct exp_cursor *exp_cursor_create(struct experiment *experiment, struct exp_process *only);
/* `last_seen` gives a time at which the process was still there, or 0. One that was killed then
 * ends no earlier. */
void exp_cursor_ask_last_seen(struct exp_cursor *cursor,
                              uint64_t (*last_seen)(void *context, const struct exp_process *),
                              void *context);
void exp_cursor_destroy(struct exp_cursor *cursor);
enum exp_step exp_cursor_next(struct exp_cursor *cursor, struct exp_batch *batch,
                              struct exp_error *error);
/* From 0 to 1. */
double exp_cursor_progress(const struct exp_cursor *cursor);
