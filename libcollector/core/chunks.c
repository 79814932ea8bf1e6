#include "libcollector/core/chunks.h"

#include "experiments/write/mapping.h"
#include "experiments/write/syscall.h"
#include "libcollector/core/process.h"

#include <errno.h>
#include <sys/resource.h>

/* Spare windows let the packer hand chunks back that need neither new pages nor a new mapping. */
enum { MAX_SPARE_WINDOWS = 64, SEALS_PER_DOORBELL = 8 };

static struct exp_chunk *spares[MAX_SPARE_WINDOWS];
static size_t spare_count;
static uint32_t lane_count, seal_count;

static uint32_t state_of(const struct exp_chunk *chunk)
{
    return __atomic_load_n(&chunk->state, __ATOMIC_ACQUIRE);
}

/* False if the packer has handed the chunk back meanwhile. */
static bool abandon(struct exp_chunk *chunk)
{
    uint32_t sealed = EXP_CHUNK_SEALED;
    return __atomic_compare_exchange_n(&chunk->state, &sealed, EXP_CHUNK_ABANDONED, false,
                                       __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

/* Swaps a sealed chunk for one that was handed back, if there is one. */
static bool swap_for_free(struct exp_chunk **chunk)
{
    for (size_t i = 0; i < spare_count; i++) {
        if (state_of(spares[i]) == EXP_CHUNK_FREE) {
            struct exp_chunk *free_chunk = spares[i];
            spares[i] = *chunk;
            *chunk = free_chunk;
            return true;
        }
    }
    return false;
}

static bool may_add_spare(void)
{
    struct rlimit limit = {0, 0};
    if (spare_count == MAX_SPARE_WINDOWS ||
        !__atomic_load_n(&process.writer.control->packing, __ATOMIC_RELAXED))
        return false;
    /* Under a limit, the address space is the program's. */
    EXP_SYSCALL(getrlimit, RLIMIT_AS, &limit);
    return limit.rlim_cur == RLIM_INFINITY || spare_count < limit.rlim_cur / 128 / EXP_WINDOW_SIZE;
}

/* Chunks start small, so that short processes and threads are cheap. */
static uint32_t next_size(const struct lane *lane)
{
    uint32_t size = EXP_CHUNK_MIN_SIZE << (lane->chunk_count < 8 ? lane->chunk_count / 2 : 4);
    uint64_t limit = process.tree->size_limit;
    return limit && size > limit / 16 ? EXP_CHUNK_MIN_SIZE : size;
}

static int add_spare_and_open(struct lane *lane)
{
    struct exp_chunk *fresh = NULL;
    int error = exp_writer_chunk(&process.writer, &fresh, EXP_CHUNK_MAX_SIZE, lane->number);
    if (error && fresh)
        EXP_SYSCALL(munmap, fresh, EXP_WINDOW_SIZE);
    if (!error) {
        spares[spare_count++] = lane->chunk;
        lane->chunk = fresh;
    }
    return error;
}

static int open_after_sealing(struct lane *lane)
{
    __atomic_store_n(&lane->chunk->state, EXP_CHUNK_SEALED, __ATOMIC_RELEASE);
    bool is_full_size = lane->chunk->size == EXP_CHUNK_MAX_SIZE;
    bool handed_back = is_full_size && swap_for_free(&lane->chunk);
    if (!handed_back && is_full_size && may_add_spare()) {
        int error = add_spare_and_open(lane);
        if (error != ENOMEM)
            return error;
    }
    if (!handed_back && abandon(lane->chunk))
        return exp_writer_chunk(&process.writer, &lane->chunk, next_size(lane), lane->number);
    exp_writer_reuse_chunk(&process.writer, lane->chunk, lane->number);
    return 0;
}

static void close_cursor(struct lane *lane)
{
    lane->open.cursor = lane->open.limit = NULL;
}

static int open_next(struct lane *lane)
{
    bool has_chunk = lane->generation == process.generation && lane->open.limit;
    close_cursor(lane);
    if (has_chunk)
        return open_after_sealing(lane);
    if (lane->generation != process.generation) {
        lane->generation = process.generation;
        lane->number = ++lane_count;
        lane->chunk_count = 0;
    }
    return exp_writer_chunk(&process.writer, &lane->chunk, next_size(lane), lane->number);
}

bool chunks_refill(struct lane *lane)
{
    uint64_t mask = process_lock();
    int error = process_state() == PROCESS_RECORDING ? open_next(lane) : ECANCELED;
    if (!error) {
        lane->chunk_count++;
        lane->open.cursor = (char *)exp_chunk_packets(lane->chunk);
        lane->open.limit = (char *)lane->chunk + lane->chunk->size - HEAPLEDGER_LANE_ROOM + 1;
        lane->open.pending_time = &lane->chunk->pending_time;
        /* The system call that unlocks outlasts any stamp that was taken without seeing this. */
        if (process.tree->clock.tick_scale - 1 < UINT32_MAX)
            __atomic_store_n(&process.page->shared.solo, &lane->open, __ATOMIC_SEQ_CST);
    } else if (error == ENOMEM && !lane->chunk) {
        /* No address space for a new thread's window: the other threads can go on. */
        __atomic_add_fetch(&process.writer.control->lost_events, 1, __ATOMIC_RELAXED);
    } else if (error != ECANCELED) {
        process_wrote(error);
    }
    bool rings =
        !error && lane->chunk->size == EXP_CHUNK_MAX_SIZE && ++seal_count % SEALS_PER_DOORBELL == 0;
    process_unlock(mask);
    if (rings)
        process_ring_doorbell();
    return !error;
}

void chunks_recover(struct lane *lane)
{
    if (lane->generation != process.generation || !lane->open.limit)
        return;
    char *end = (char *)lane->chunk + lane->chunk->size;
    while (lane->open.cursor + sizeof(Heap_packet) <= end &&
           ((const Heap_packet *)lane->open.cursor)->packet_size)
        lane->open.cursor += sizeof(Heap_packet);
    lane->chunk->pending_time = 0;
}

void chunks_leave_to_parent(struct lane *lane, bool in_use)
{
    if (lane->chunk && in_use)
        exp_map_private(lane->chunk, EXP_WINDOW_SIZE);
    else if (lane->chunk)
        EXP_SYSCALL(munmap, lane->chunk, EXP_WINDOW_SIZE);
    lane->chunk = NULL;
    lane->open.limit = NULL;
}

void chunks_disown_spares(void)
{
    for (size_t i = 0; i < spare_count; i++)
        exp_map_private(spares[i], EXP_WINDOW_SIZE);
}

void chunks_detach(void)
{
    for (size_t i = 0; i < spare_count; i++)
        EXP_SYSCALL(munmap, spares[i], EXP_WINDOW_SIZE);
    spare_count = lane_count = seal_count = 0;
}
