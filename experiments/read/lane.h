/* Inside the cursor: a process's packets as lanes, each in time order. Our chunks make lanes in
 * chunk_lanes.c; gprofng's unsorted blocks do in block_lanes.c. */
#pragma once

#include "experiments/read/experiment.h"

struct lane {
    struct source *source;
    Heap_packet *buffer;
    const Heap_packet *next, *end;
    uint64_t earliest; /* no packet of it is older */
    uint32_t number;
    bool queued; /* in the cursor's queue */

    /* Of a chunk lane: its chunks from the current one on, and how far that one was read. */
    struct chunk_place *chunks;
    size_t chunk_count, chunk_index;
    size_t position;
    size_t first_unsubmitted; /* of the chunks: see decode_ahead.h */
    bool chunk_exhausted, unsorted;

    /* Of a block lane: its part of the file, until it is read. */
    uint64_t block_start, block_end;
};

/* What all of a cursor's lanes share. Only one process's files are open at a time. */
struct lane_pool {
    struct source *files_owner;
    int plain_file, packed_file;
    struct pack_codec *codec;
    /* The last packed chunk that was too large for its lane's buffer, and where it lies. */
    Heap_packet *decoded;
    const struct source *decoded_source;
    uint64_t decoded_offset;
    void *payload;
    size_t chunk_lane_count;
    struct decode_ahead *ahead; /* or NULL */
    bool has_tried_ahead;
};

/* One process. */
struct source {
    struct exp_process *process;
    struct lane_pool *pool;
    struct lane **lanes;
    size_t lane_count;
    enum { SOURCE_UNDECIDED, SOURCE_CHUNKS, SOURCE_BLOCKS } layout;

    struct id_map lane_numbers;
    uint64_t packed_scanned;
    uint64_t last_visible_id; /* later chunks may have predecessors that the scan missed */
    uint64_t pending_time;    /* a running process may still publish packets as old as this */

    uint64_t work_total, work_done; /* for the progress */
};

struct lane *source_add_lane(struct source *source, uint32_t number);
/* Finds the packets, or those that are new. */
void source_scan(struct source *source);
void source_release(struct source *source);
/* Replaces the lane's buffered packets by its next ones; false if there are none, for now. */
bool lane_fill(struct lane *lane);

void lane_pool_init(struct lane_pool *pool);
void lane_pool_deinit(struct lane_pool *pool);
/* Makes the pool's two files this process's; a missing one is -1. */
void lane_pool_select(struct lane_pool *pool, struct source *source);

void chunk_lanes_scan(struct source *source);
size_t chunk_lane_fill(struct lane *lane);
void block_lanes_scan(struct source *source);
size_t block_lane_fill(struct lane *lane);
