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
#include <unistd.h>

/* A step stays short, so that the writers soon get their next chunks back. */
#define BACKLOG_CHUNKS_PER_STEP 4
/* Punching has a high fixed cost, but blocks the writers' page faults while it lasts. */
#define LARGEST_HOLE (UINT64_C(4) << 20)

struct extent {
    uint64_t offset;
    uint64_t size;
};

/* A chunk that its writer still maps. */
struct held_chunk {
    struct extent extent;
    struct exp_chunk *chunk;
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
                                 .buffer = mem_resize(NULL, 1, sizeof *bench->buffer)};
}

void pack_bench_deinit(struct pack_bench *bench)
{
    pack_codec_destroy(bench->codec);
    free(bench->buffer);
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

static void let_go(struct packer *packer, size_t index)
{
    munmap(packer->held[index].chunk, packer->held[index].extent.size);
    packer->held[index] = packer->held[--packer->held_count];
}

void packer_destroy(struct packer *packer)
{
    if (!packer)
        return;
    while (packer->held_count)
        let_go(packer, 0);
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

static bool store(struct packer *packer, struct exp_chunk *chunk, size_t count)
{
    if (count == 0 || chunk->id == 0 || packed_index_has(&packer->earlier, chunk->id))
        return true;
    uint64_t before = packer->packed_size;
    if (!packed_append(packer->packed_file, &packer->packed_size, packer->bench->codec,
                       packer->bench->effort, chunk, count))
        return false;
    charge(packer, packer->packed_size - before);
    return true;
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
    *MEM_APPEND(packer->held, packer->held_count) = (struct held_chunk){extent, chunk};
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

static bool pack_held(struct packer *packer)
{
    for (size_t i = 0; i < packer->held_count;) {
        struct held_chunk *held = &packer->held[i];
        uint32_t state = __atomic_load_n(&held->chunk->state, __ATOMIC_ACQUIRE);
        if (state != EXP_CHUNK_SEALED && state != EXP_CHUNK_ABANDONED) {
            i++;
            continue;
        }
        if (!store(packer, held->chunk, sealed_packet_count(held)))
            return false;
        if (state == EXP_CHUNK_SEALED && hand_back(held)) {
            i++;
            continue;
        }
        struct extent extent = held->extent;
        let_go(packer, i);
        spend(packer, extent);
    }
    return true;
}

static bool pack_backlog(struct packer *packer, size_t most)
{
    struct exp_chunk *chunk = &packer->bench->buffer->header;
    for (; most && packer->backlog_done < packer->backlog_count; most--) {
        struct extent extent = packer->backlog[packer->backlog_done];
        if (!exp_read_whole(packer->walk.file, packer->bench->buffer, extent.size, extent.offset) ||
            !store(packer, chunk, chunk_packet_count(chunk, (uint32_t)extent.size)))
            return false;
        packer->backlog_done++;
        spend(packer, extent);
    }
    return true;
}

enum pack_progress packer_step(struct packer *packer)
{
    bool packed = find_new_chunks(packer, false) && pack_held(packer) &&
                  pack_backlog(packer, BACKLOG_CHUNKS_PER_STEP);
    if (packed && packer->backlog_done < packer->backlog_count)
        return PACK_MORE;
    punch_spent(packer);
    return packed ? PACK_IDLE : PACK_FAILED;
}

/* On a full disk, what has been packed so far may make the room for the rest. */
static bool pack_whole_backlog(struct packer *packer)
{
    while (!pack_backlog(packer, SIZE_MAX)) {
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
    for (; packer->held_count; let_go(packer, 0)) {
        struct held_chunk *held = &packer->held[0];
        /* From the front: the end of an open chunk may be a hole, which a full tmpfs cannot map. */
        size_t count = chunk_packet_count(held->chunk, (uint32_t)held->extent.size);
        if (!store(packer, held->chunk, count))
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
