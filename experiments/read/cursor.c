#include "experiments/read/cursor.h"

#include "experiments/read/lane.h"
#include "experiments/read/markers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MERGED_PACKETS = 1024,
    RUN_WORTH_A_BATCH = 64, /* shorter runs are gathered, so that batches stay long */
};

/* Equal times go by this, then by process, then by lane: never by where the packets lie in a file.
 * An acquisition is stamped after its call and a release before, so at a stamp that they share both
 * blocks were live, and if the address is the same, so is the block. */
enum precedence { FIRST_ENDS, THEN_BEGINNINGS, THEN_ACQUISITIONS, THEN_RELEASES };
enum { PRECEDENCE_SHIFT = 62, PROCESS_SHIFT = 32 };

/* What the merge knows of a process. */
struct track {
    struct source source; /* first, so that a lane leads here */
    enum { TRACK_UNSEEN, TRACK_WAITING, TRACK_BEGUN, TRACK_ENDING } state;
    size_t queued_lanes;
    uint64_t last_time;
};

struct turn {
    uint64_t time, order;
    struct track *track;
    struct lane *lane; /* NULL for a beginning or an end */
};

struct exp_cursor {
    struct experiment *experiment;
    struct exp_process *only;
    struct track **tracks; /* numbered like the processes */
    size_t track_count;
    struct turn *queue; /* a binary heap */
    size_t queue_length;
    struct lane_pool pool;
    uint64_t horizon; /* no packet up to this time is still to be published */
    bool running, caught_up;
    uint64_t (*last_seen)(void *context, const struct exp_process *process);
    void *context;
    Heap_packet merged[MERGED_PACKETS];
};

static inline bool earlier(const struct turn *a, const struct turn *b)
{
    return a->time != b->time ? a->time < b->time : a->order < b->order;
}

static struct turn make_turn(uint64_t time, enum precedence precedence, struct track *track,
                             struct lane *lane)
{
    uint64_t order = (uint64_t)precedence << PRECEDENCE_SHIFT |
                     (uint64_t)track->source.process->index << PROCESS_SHIFT;
    return (struct turn){time, order | (lane ? lane->number : 0), track, lane};
}

/* The turn of another packet in the same lane. */
static inline struct turn turn_of(struct turn turn, const Heap_packet *packet)
{
    uint64_t release_bit = (uint64_t)(THEN_ACQUISITIONS ^ THEN_RELEASES) << PRECEDENCE_SHIFT;
    uint64_t releases = (packet->type == EXP_HEAP_FREE) | (packet->type == EXP_HEAP_UNMAP);
    turn.time = packet->time;
    turn.order = (turn.order & ~release_bit) | releases * release_bit;
    return turn;
}

static void enqueue(struct exp_cursor *cursor, struct turn turn)
{
    size_t place = cursor->queue_length;
    (void)MEM_APPEND(cursor->queue, cursor->queue_length);
    for (; place > 0 && earlier(&turn, &cursor->queue[(place - 1) / 2]); place = (place - 1) / 2)
        cursor->queue[place] = cursor->queue[(place - 1) / 2];
    cursor->queue[place] = turn;
}

/* NULL if it has no children. */
static inline struct turn *earlier_child(const struct exp_cursor *cursor, size_t place)
{
    size_t left = place * 2 + 1;
    if (left >= cursor->queue_length)
        return NULL;
    struct turn *child = &cursor->queue[left];
    return child + (left + 1 < cursor->queue_length && earlier(child + 1, child));
}

static inline void replace_first(struct exp_cursor *cursor, struct turn turn)
{
    struct turn *hole = cursor->queue, *child;
    for (; (child = earlier_child(cursor, (size_t)(hole - cursor->queue))) && earlier(child, &turn);
         hole = child)
        *hole = *child;
    *hole = turn;
}

static inline void postpone_first(struct exp_cursor *cursor, const Heap_packet *next)
{
    replace_first(cursor, turn_of(cursor->queue[0], next));
}

static void dequeue(struct exp_cursor *cursor)
{
    replace_first(cursor, cursor->queue[--cursor->queue_length]);
}

/* It was still there at each of its markers. */
static uint64_t after_markers(const struct exp_process *process, uint64_t time)
{
    size_t count;
    struct exp_marker *markers = exp_markers_read(process, &count);
    for (size_t i = 0; i < count; i++)
        time = MAX(time, markers[i].time + 1);
    free(markers);
    return time;
}

/* A process that told of its end leaves then, or after the last event of its exit handlers. Any
 * other leaves when it was last known to be there. */
static void end_if_drained(struct exp_cursor *cursor, struct track *track)
{
    const struct exp_process *process = track->source.process;
    if (track->queued_lanes || process->running)
        return;
    uint64_t time = MAX(track->last_time, process->control.end_time);
    if (!process->control.end_time ||
        (process->control.end != EXP_END_EXIT && process->control.end != EXP_END_EXEC)) {
        uint64_t seen = cursor->last_seen ? cursor->last_seen(cursor->context, process) : 0;
        time = after_markers(process, MAX(time, seen));
    }
    track->state = TRACK_ENDING;
    source_release(&track->source);
    enqueue(cursor, make_turn(time, FIRST_ENDS, track, NULL));
}

static void queue_lanes(struct exp_cursor *cursor, struct track *track)
{
    for (size_t i = 0; i < track->source.lane_count; i++) {
        struct lane *lane = track->source.lanes[i];
        if (lane->queued)
            continue;
        lane->queued = true;
        track->queued_lanes++;
        enqueue(cursor, make_turn(lane->earliest, THEN_ACQUISITIONS, track, lane));
    }
    end_if_drained(cursor, track);
}

static void update_track(struct exp_cursor *cursor, struct track *track)
{
    const struct exp_process *process = track->source.process;
    cursor->running |= process->running;
    if (track->state == TRACK_ENDING || (process->running && !process->has_started))
        return;
    if (track->state == TRACK_UNSEEN) {
        track->state = TRACK_WAITING;
        track->last_time = process->control.start_time;
        enqueue(cursor, make_turn(track->last_time, THEN_BEGINNINGS, track, NULL));
    }
    if (process->running || track->state == TRACK_BEGUN)
        source_scan(&track->source);
    if (process->running && track->source.pending_time != EXP_TIME_NEVER)
        cursor->horizon = MIN(cursor->horizon, MAX(track->source.pending_time, 1) - 1);
    if (track->state == TRACK_BEGUN)
        queue_lanes(cursor, track);
}

static void take_in_processes(struct exp_cursor *cursor)
{
    struct experiment *experiment = cursor->experiment;
    cursor->running = experiment->running && !cursor->only;
    cursor->horizon = experiment->refresh_time;
    for (size_t i = 0; i < experiment->process_count; i++) {
        if (i == cursor->track_count) {
            struct track *track = mem_zeroed(1, sizeof *track);
            track->source.process = experiment->processes[i];
            track->source.pool = &cursor->pool;
            *MEM_APPEND(cursor->tracks, cursor->track_count) = track;
        }
        if (!cursor->only || cursor->only == experiment->processes[i])
            update_track(cursor, cursor->tracks[i]);
    }
    if (!cursor->running)
        cursor->horizon = EXP_TIME_NEVER;
}

struct exp_cursor *exp_cursor_create(struct experiment *experiment, struct exp_process *only)
{
    struct exp_cursor *cursor = mem_zeroed(1, sizeof *cursor);
    cursor->experiment = experiment;
    cursor->only = only;
    lane_pool_init(&cursor->pool);
    take_in_processes(cursor);
    return cursor;
}

void exp_cursor_ask_last_seen(struct exp_cursor *cursor,
                              uint64_t (*last_seen)(void *context, const struct exp_process *),
                              void *context)
{
    cursor->last_seen = last_seen;
    cursor->context = context;
}

void exp_cursor_destroy(struct exp_cursor *cursor)
{
    if (!cursor)
        return;
    for (size_t i = 0; i < cursor->track_count; i++) {
        source_release(&cursor->tracks[i]->source);
        free(cursor->tracks[i]);
    }
    lane_pool_deinit(&cursor->pool);
    free(cursor->tracks);
    free(cursor->queue);
    free(cursor);
}

static uint64_t stop_time(const struct exp_process *process)
{
    return process->stop.reason ? process->stop.time : EXP_TIME_NEVER;
}

/* Gives the first lane its next packets, or takes it out of the queue. */
static void renew_first_lane(struct exp_cursor *cursor)
{
    struct turn turn = cursor->queue[0];
    struct lane *lane = turn.lane;
    if (lane->next == lane->end && lane_fill(lane)) {
        postpone_first(cursor, lane->next);
        return;
    }
    dequeue(cursor);
    lane->queued = false;
    lane->earliest = turn.time;
    turn.track->queued_lanes--;
    end_if_drained(cursor, turn.track);
}

/* How many of the first lane's packets come before any other turn. */
static inline size_t run_length(const struct exp_cursor *cursor)
{
    const struct turn *first = cursor->queue, *second = earlier_child(cursor, 0);
    uint64_t limit = MIN(cursor->horizon, stop_time(first->track->source.process));
    uint64_t tie_order = UINT64_MAX;
    if (second && second->time <= limit) {
        limit = second->time;
        tie_order = second->order;
    }
    const Heap_packet *packet = first->lane->next + 1, *end = first->lane->end;
    if (limit == EXP_TIME_NEVER && tie_order == UINT64_MAX)
        packet = end;
    while (packet < end && packet->time <= limit &&
           (packet->time < limit || turn_of(*first, packet).order < tie_order))
        packet++;
    return (size_t)(packet - first->lane->next);
}

static inline void consume(struct exp_cursor *cursor, size_t count)
{
    struct turn *first = cursor->queue;
    struct lane *lane = first->lane;
    lane->next += count;
    first->track->last_time = MAX(first->track->last_time, lane->next[-1].time);
    /* A drained lane stays first, and is refilled only once the caller is done with its buffer. */
    if (lane->next != lane->end)
        postpone_first(cursor, lane->next);
}

/* Packets of one process, up to a turn that is none of its lanes. */
static void gather(struct exp_cursor *cursor, struct exp_batch *batch)
{
    const struct track *track = cursor->queue[0].track;
    uint64_t stop = stop_time(track->source.process);
    *batch = (struct exp_batch){.process = track->source.process, .packets = cursor->merged};
    while (cursor->queue_length && batch->count < MERGED_PACKETS) {
        const struct turn *first = cursor->queue;
        const struct lane *lane = first->lane;
        if (!lane || first->track != track || first->time > cursor->horizon)
            return;
        if (lane->next == lane->end || lane->next->time > stop) {
            renew_first_lane(cursor);
            continue;
        }
        size_t count = run_length(cursor);
        if (count >= RUN_WORTH_A_BATCH) {
            if (batch->count == 0) {
                batch->packets = lane->next;
                batch->count = count;
                consume(cursor, count);
            }
            return;
        }
        count = MIN(count, MERGED_PACKETS - batch->count);
        for (size_t i = 0; i < count; i++)
            cursor->merged[batch->count++] = lane->next[i];
        consume(cursor, count);
    }
}

static enum exp_step take_boundary(struct exp_cursor *cursor, struct exp_batch *batch)
{
    struct turn turn = cursor->queue[0];
    dequeue(cursor);
    *batch = (struct exp_batch){.process = turn.track->source.process, .time = turn.time};
    if (turn.order >> PRECEDENCE_SHIFT == FIRST_ENDS)
        return EXP_STEP_PROCESS_END;
    turn.track->state = TRACK_BEGUN;
    if (!batch->process->running)
        source_scan(&turn.track->source);
    queue_lanes(cursor, turn.track);
    return EXP_STEP_PROCESS_BEGIN;
}

enum exp_step exp_cursor_next(struct exp_cursor *cursor, struct exp_batch *batch,
                              struct exp_error *error)
{
    if (cursor->caught_up) {
        if (!exp_refresh(cursor->experiment, error))
            return EXP_STEP_ERROR;
        take_in_processes(cursor);
        cursor->caught_up = false;
    }
    while (cursor->queue_length && cursor->queue[0].time <= cursor->horizon) {
        if (!cursor->queue[0].lane)
            return take_boundary(cursor, batch);
        gather(cursor, batch);
        if (batch->count)
            return EXP_STEP_PACKETS;
    }
    *batch = (struct exp_batch){.time = cursor->horizon};
    cursor->caught_up = cursor->running;
    return cursor->running ? EXP_STEP_CAUGHT_UP : EXP_STEP_DONE;
}

double exp_cursor_progress(const struct exp_cursor *cursor)
{
    /* A process that has not begun counts as one piece of work. */
    double total = 0, done = 0;
    for (size_t i = 0; i < cursor->track_count; i++) {
        const struct track *track = cursor->tracks[i];
        double work = (double)MAX(track->source.work_total, 1);
        total += work;
        done += track->state == TRACK_ENDING ? work : (double)track->source.work_done;
    }
    return total > 0 ? done / total : 0;
}
