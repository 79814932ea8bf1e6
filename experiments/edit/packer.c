#include "experiments/edit/packer.h"

#include "experiments/base/memory.h"
#include "experiments/edit/files.h"
#include "experiments/edit/packed_file.h"
#include "experiments/format/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* A step stays short, so that the writers soon get their next chunks back. */
#define BACKLOG_CHUNKS_PER_STEP 8
/* Punching has a high fixed cost, but blocks the writers' page faults while it lasts. */
#define LARGEST_HOLE (UINT64_C(4) << 20)

struct extent {
    uint64_t offset;
    uint64_t size;
};

/* A chunk that we map: one that its writer still maps, or one that is about to be packed. */
struct held_chunk {
    struct extent extent;
    struct exp_chunk *chunk; /* NULL once it has been let go */
    uint32_t state;          /* when it was last looked at */
};

struct packer {
    struct process_files *process;
    struct pack_bench *bench;
    struct chunk_walk walk;
    int packed_file;
    struct packed_index earlier; /* what was packed before this packer began */
    uint64_t packed_size;
    struct held_chunk *held;
    size_t held_count;
    struct extent *backlog; /* chunks that nobody maps, in the file's order */
    size_t backlog_count, backlog_done;
    struct extent spent; /* packed, and not yet punched out */
    uint64_t freed;
};

void pack_bench_init(struct pack_bench *bench)
{
    *bench = (struct pack_bench){.codec = pack_codec_create(),
                                 .buffer = mem_resize(NULL, 1, sizeof *bench->buffer),
                                 .batch = mem_zeroed(1, sizeof *bench->batch)};
}

void pack_bench_deinit(struct pack_bench *bench)
{
    pack_codec_destroy(bench->codec);
    free(bench->buffer);
    free(bench->batch);
    *bench = (struct pack_bench){0};
}

struct packer *packer_create(struct process_files *process, struct pack_bench *bench)
{
    struct packer *packer = mem_zeroed(1, sizeof *packer);
    *packer = (struct packer){.process = process, .bench = bench, .packed_file = -1};
    packer->walk.file = exp_open_regular(process->directory, EXP_HEAP_FILE, O_RDWR);
    if (packer->walk.file >= 0)
        packer->packed_file =
            exp_open_regular(process->directory, EXP_PACKED_FILE, O_RDWR | O_CREAT);
    if (packer->packed_file >= 0 && packed_index_read(&packer->earlier, packer->packed_file)) {
        packer->packed_size = packer->earlier.end;
        if (lseek(packer->packed_file, 0, SEEK_END) == (off_t)packer->packed_size ||
            ftruncate(packer->packed_file, (off_t)packer->packed_size) == 0)
            return packer;
    }
    packer_destroy(packer);
    return NULL;
}

static void let_go(struct held_chunk *held)
{
    munmap(held->chunk, held->extent.size);
    held->chunk = NULL;
}

/* In order, so that neighbours in the file are punched out together. */
static void close_ranks(struct packer *packer)
{
    size_t kept = 0;
    for (size_t i = 0; i < packer->held_count; i++)
        if (packer->held[i].chunk)
            packer->held[kept++] = packer->held[i];
    packer->held_count = kept;
}

void packer_destroy(struct packer *packer)
{
    if (!packer)
        return;
    for (size_t i = 0; i < packer->held_count; i++)
        let_go(&packer->held[i]);
    exp_close_file(packer->walk.file);
    exp_close_file(packer->packed_file);
    free(packer->earlier.entries);
    free(packer->held);
    free(packer->backlog);
    free(packer);
}

/* The arithmetic is modulo 2^64. */
static void charge(struct packer *packer, uint64_t bytes)
{
    if (packer->bench->size_used)
        __atomic_add_fetch(packer->bench->size_used, bytes, __ATOMIC_RELAXED);
}

static void add_to_batch(struct packer *packer, struct exp_chunk *chunk, size_t count)
{
    struct pack_bench *bench = packer->bench;
    if (count && chunk->id && !packed_index_has(&packer->earlier, chunk->id))
        packed_batch_add(bench->batch, bench->codec, bench->effort, chunk, count);
}

static bool write_batch(struct packer *packer)
{
    uint64_t before = packer->packed_size;
    if (!packed_batch_write(packer->bench->batch, packer->packed_file, &packer->packed_size))
        return false;
    charge(packer, packer->packed_size - before);
    return true;
}

static bool store(struct packer *packer, struct exp_chunk *chunk, uint64_t size)
{
    add_to_batch(packer, chunk, chunk_packet_count(chunk, (uint32_t)size));
    return write_batch(packer);
}

static bool make_durable(struct packer *packer)
{
    return !packer->bench->durable || fdatasync(packer->packed_file) == 0;
}

/* Where the file system cannot punch, the chunks stay until the end; readers know their ids. */
static void punch_spent(struct packer *packer)
{
    struct extent hole = packer->spent;
    packer->spent.size = 0;
    int saved_errno = errno;
    if (hole.size && make_durable(packer) &&
        fallocate(packer->walk.file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)hole.offset,
                  (off_t)hole.size) == 0) {
        packer->freed += hole.size;
        charge(packer, -hole.size);
    }
    errno = saved_errno;
}

static void spend(struct packer *packer, struct extent extent)
{
    if (packer->spent.offset + packer->spent.size != extent.offset ||
        packer->spent.size >= LARGEST_HOLE)
        punch_spent(packer);
    if (packer->spent.size == 0)
        packer->spent.offset = extent.offset;
    packer->spent.size += extent.size;
}

static void add_to_backlog(struct packer *packer, struct extent extent)
{
    if (packer->backlog_done == packer->backlog_count)
        packer->backlog_done = packer->backlog_count = 0;
    *MEM_APPEND(packer->backlog, packer->backlog_count) = extent;
}

static bool hold(struct packer *packer, struct extent extent)
{
    void *chunk = mmap(NULL, extent.size, PROT_READ | PROT_WRITE, MAP_SHARED, packer->walk.file,
                       (off_t)extent.offset);
    if (chunk == MAP_FAILED)
        return false;
    *MEM_APPEND(packer->held, packer->held_count) = (struct held_chunk){extent, chunk, 0};
    return true;
}

static bool find_new_chunks(struct packer *packer, bool writers_are_gone)
{
    struct chunk_walk *walk = &packer->walk;
    uint64_t end = __atomic_load_n(&packer->process->control->heap_size, __ATOMIC_ACQUIRE);
    enum chunk_step step;
    while ((step = chunk_walk_next(walk, end)) == CHUNK_FOUND) {
        struct extent extent = {walk->offset, walk->header.size};
        if (writers_are_gone || walk->header.state == EXP_CHUNK_ABANDONED) {
            add_to_backlog(packer, extent);
        } else if (!hold(packer, extent)) {
            walk->next = walk->offset;
            return false;
        }
    }
    return step == CHUNK_END;
}

/* From the end: most chunks are full, and the encoder should be the first to fetch them. */
static size_t sealed_packet_count(const struct held_chunk *held)
{
    const Heap_packet *packets = exp_chunk_packets(held->chunk);
    size_t count = chunk_capacity((uint32_t)held->extent.size);
    while (count && packets[count - 1].packet_size == 0)
        count--;
    return count;
}

/* False if the writer has abandoned the chunk meanwhile. */
static bool hand_back(const struct held_chunk *held)
{
    struct exp_chunk *chunk = held->chunk;
    __atomic_store_n(&chunk->id, 0, __ATOMIC_SEQ_CST);
    memset(exp_chunk_packets(chunk), 0, held->extent.size - sizeof *chunk);
    uint32_t sealed = EXP_CHUNK_SEALED;
    return __atomic_compare_exchange_n(&chunk->state, &sealed, EXP_CHUNK_FREE, false,
                                       __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

static bool is_finished(const struct held_chunk *held)
{
    return held->state == EXP_CHUNK_SEALED || held->state == EXP_CHUNK_ABANDONED;
}

/* For a chunk whose packed form is in the file. */
static void release(struct packer *packer, struct held_chunk *held)
{
    if (held->state == EXP_CHUNK_SEALED && hand_back(held))
        return;
    let_go(held);
    spend(packer, held->extent);
}

static bool pack_held(struct packer *packer)
{
    bool written = true;
    for (size_t first = 0, end = 0; written && first < packer->held_count;) {
        for (; end < packer->held_count && !packed_batch_is_full(packer->bench->batch); end++) {
            struct held_chunk *held = &packer->held[end];
            held->state = __atomic_load_n(&held->chunk->state, __ATOMIC_ACQUIRE);
            if (is_finished(held))
                add_to_batch(packer, held->chunk, sealed_packet_count(held));
        }
        for (written = write_batch(packer); written && first < end; first++)
            if (is_finished(&packer->held[first]))
                release(packer, &packer->held[first]);
    }
    close_ranks(packer);
    return written;
}

/* They have long left the caches, and the encoder fetches them sooner than a copy would. */
static bool hold_some_backlog(struct packer *packer)
{
    size_t end = MIN(packer->backlog_count, packer->backlog_done + BACKLOG_CHUNKS_PER_STEP);
    for (; packer->backlog_done < end; packer->backlog_done++)
        if (!hold(packer, packer->backlog[packer->backlog_done]))
            return false;
    return true;
}

static bool pack_backlog(struct packer *packer)
{
    for (; packer->backlog_done < packer->backlog_count; packer->backlog_done++) {
        struct extent extent = packer->backlog[packer->backlog_done];
        if (!exp_read_whole(packer->walk.file, packer->bench->buffer, extent.size, extent.offset) ||
            !store(packer, &packer->bench->buffer->header, extent.size))
            return false;
        spend(packer, extent);
    }
    return true;
}

enum pack_progress packer_step(struct packer *packer)
{
    bool packed = find_new_chunks(packer, false) && pack_held(packer) &&
                  (packer->backlog_done == packer->backlog_count ||
                   (hold_some_backlog(packer) && pack_held(packer)));
    if (packed && packer->backlog_done < packer->backlog_count)
        return PACK_MORE;
    punch_spent(packer);
    return packed ? PACK_IDLE : PACK_FAILED;
}

/* On a full disk, what has been packed so far may make the room for the rest. */
static bool pack_whole_backlog(struct packer *packer)
{
    while (!pack_backlog(packer)) {
        if (packer->spent.size == 0)
            return false;
        punch_spent(packer);
    }
    return true;
}

bool packer_catch_up(struct packer *packer)
{
    bool packed = find_new_chunks(packer, false) && pack_held(packer) && pack_whole_backlog(packer);
    punch_spent(packer);
    return packed;
}

bool packer_finish(struct packer *packer)
{
    if (!find_new_chunks(packer, true) || !pack_whole_backlog(packer))
        return false;
    for (; packer->held_count; let_go(&packer->held[--packer->held_count])) {
        struct held_chunk *held = &packer->held[packer->held_count - 1];
        if (!store(packer, held->chunk, held->extent.size))
            return false;
    }
    if (!make_durable(packer))
        return false;
    struct exp_control *control = packer->process->control;
    charge(packer, packer->freed - control->heap_size);
    control->packed_size = packer->packed_size;
    __atomic_store_n(&control->heap_size, 0, __ATOMIC_RELEASE);
    return ftruncate(packer->walk.file, 0) == 0;
}
