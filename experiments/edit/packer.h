/* Moves one process's chunks from `heaptrace` to `heaptrace.packed`, by the protocol of chunk.h.
 * Killing it at any point neither loses nor doubles a packet. Failures set errno and lose nothing;
 * the call may be repeated. */
#pragma once

#include "experiments/edit/chunk_file.h"
#include "experiments/edit/process_files.h"
#include "experiments/pack/codec.h"

/* What all the packers of one thread share. */
struct pack_bench {
    struct pack_codec *codec;
    union chunk_buffer *buffer;
    struct packed_batch *batch;
    enum pack_effort effort;
    uint64_t *size_used; /* the tree's, to be corrected; may be NULL */
    bool durable;        /* the packed form reaches the disk before the plain one is dropped */
};

void pack_bench_init(struct pack_bench *bench);
void pack_bench_deinit(struct pack_bench *bench);

struct packer;

/* Both arguments must outlast the packer. NULL on failure. */
struct packer *packer_create(struct process_files *process, struct pack_bench *bench);
void packer_destroy(struct packer *packer);

enum pack_progress { PACK_IDLE, PACK_MORE, PACK_FAILED };

/* For a running process: hands back every sealed chunk, then does a little of the backlog. */
enum pack_progress packer_step(struct packer *packer);
/* Packs and frees all that is sealed or abandoned by now. */
bool packer_catch_up(struct packer *packer);
/* For a process that can no longer write: packs everything and empties `heaptrace`. */
bool packer_finish(struct packer *packer);
