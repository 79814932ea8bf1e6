#include "libcollector/core/chunks.h"

#include "experiments/write/mapping.h"
#include "experiments/write/syscall.h"
#include "libcollector/core/process.h"
#include "libcollector/core/shared_mappings.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>

/* Spare windows let the packer hand chunks back that need neither new pages nor a new mapping. */
enum { MAX_SPARE_WINDOWS = 64, SEALS_PER_DOORBELL = 8 };

/* A window is a mapping of one lane's own. The first lanes get one, and so do some that prove busy,
 * since their chunks can then be handed back. The rest share mappings. */
enum { FIRST_LANES = 8, CHUNKS_OF_BUSY_LANE = 6, MAX_WINDOWS = 128 };
enum { LARGEST_SHARED_CHUNK = 64 * 1024, LARGEST_SHARED_MAPPING = 64 * 1024 * 1024 };

static struct exp_chunk *spares[MAX_SPARE_WINDOWS];
static size_t spare_count;
static uint32_t lane_count, window_count, seal_count;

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

/* Under a limit, the address space is the program's. */
static uint64_t address_space_limit(void)
{
    struct rlimit limit = {0, 0};
    EXP_SYSCALL(getrlimit, RLIMIT_AS, &limit);
    return limit.rlim_cur;
}

static bool may_add_spare(void)
{
    return spare_count < MAX_SPARE_WINDOWS &&
           __atomic_load_n(&process.writer.control->packing, __ATOMIC_RELAXED) &&
           spare_count < address_space_limit() / 128 / EXP_WINDOW_SIZE;
}

/* Chunks start small, so that short processes and threads are cheap. */
static uint32_t next_size(const struct lane *lane)
{
    uint32_t size = EXP_CHUNK_MIN_SIZE << (lane->chunk_count < 8 ? lane->chunk_count / 2 : 4);
    uint64_t limit = process.tree->size_limit;
    return limit && size > limit / 16 ? EXP_CHUNK_MIN_SIZE : size;
}

static int open_in_new_window(const struct lane *lane, uint32_t size, struct exp_chunk **window)
{
    *window = NULL;
    int error = exp_writer_chunk(&process.writer, window, size, lane->number);
    if (error && *window)
        EXP_SYSCALL(munmap, *window, EXP_WINDOW_SIZE);
    return error;
}

static int add_spare_and_open(struct lane *lane)
{
    struct exp_chunk *fresh;
    int error = open_in_new_window(lane, EXP_CHUNK_MAX_SIZE, &fresh);
    if (!error) {
        spares[spare_count++] = lane->chunk;
        lane->chunk = fresh;
    }
    return error;
}

/* In this order, a child that is forked meanwhile never takes a shared place for a window. */
static void move(struct lane *lane, struct shared_mapping *shared, struct exp_chunk *chunk,
                 uint32_t old_size)
{
    struct exp_chunk *old = __atomic_exchange_n(&lane->chunk, NULL, __ATOMIC_SEQ_CST);
    if (lane->shared)
        shared_mapping_leave(lane->shared, old, old_size);
    lane->shared = shared;
    __atomic_store_n(&lane->chunk, chunk, __ATOMIC_RELEASE);
}

static int move_to_window(struct lane *lane, uint32_t old_size)
{
    struct exp_chunk *window;
    int error = open_in_new_window(lane, next_size(lane), &window);
    if (!error) {
        window_count++;
        move(lane, NULL, window, old_size);
    }
    return error;
}

static size_t shared_mapping_size(void)
{
    return address_space_limit() == RLIM_INFINITY
               ? MIN((size_t)lane_count * LARGEST_SHARED_CHUNK, LARGEST_SHARED_MAPPING)
               : EXP_WINDOW_SIZE;
}

static int move_to_shared_mapping(struct lane *lane, uint32_t old_size)
{
    uint32_t size = MIN(next_size(lane), LARGEST_SHARED_CHUNK);
    struct shared_mapping *shared;
    void *place;
    int error = shared_mapping_join(&shared, &place, size, shared_mapping_size());
    if (error)
        return error;
    error = exp_writer_chunk_at(&process.writer, place, size, lane->number);
    if (error) {
        shared_mapping_leave(shared, place, size);
        return error;
    }
    move(lane, shared, place, old_size);
    /* Most threads of a crowd never need a second page. The kernel keeps the space for those, but
     * may drop them from memory. Left as holes, they would endanger the first on a full disk. */
    if (lane->chunk_count == 0)
        EXP_SYSCALL(madvise, (char *)place + EXP_PAGE_SIZE, size - EXP_PAGE_SIZE, MADV_DONTNEED);
    return 0;
}

/* It costs mappings, but no address space. */
static int slide_within_shared_mapping(struct lane *lane, uint32_t size)
{
    int error = exp_file_show_end(&process.writer.heap, (void **)&lane->chunk, size);
    return error ? error : exp_writer_chunk_at(&process.writer, lane->chunk, size, lane->number);
}

static bool deserves_window(const struct lane *lane)
{
    return lane->number <= FIRST_LANES ||
           (lane->chunk_count >= CHUNKS_OF_BUSY_LANE && window_count < MAX_WINDOWS);
}

/* `old_size` is that of the chunk that it has abandoned, which may be a hole by now. */
static int open_fresh(struct lane *lane, uint32_t old_size)
{
    if (lane->chunk && !lane->shared)
        return exp_writer_chunk(&process.writer, &lane->chunk, next_size(lane), lane->number);
    int error = deserves_window(lane) ? move_to_window(lane, old_size) : ENOMEM;
    if (error == ENOMEM)
        error = move_to_shared_mapping(lane, old_size);
    return error == ENOMEM && old_size ? slide_within_shared_mapping(lane, old_size) : error;
}

static int open_after_sealing(struct lane *lane)
{
    uint32_t size = lane->chunk->size;
    __atomic_store_n(&lane->chunk->state, EXP_CHUNK_SEALED, __ATOMIC_RELEASE);
    bool is_full_size = size == EXP_CHUNK_MAX_SIZE;
    bool handed_back = is_full_size && swap_for_free(&lane->chunk);
    if (!handed_back && is_full_size && may_add_spare()) {
        int error = add_spare_and_open(lane);
        if (error != ENOMEM)
            return error;
    }
    if (!handed_back && abandon(lane->chunk))
        return open_fresh(lane, size);
    exp_writer_reuse_chunk(&process.writer, lane->chunk, lane->number);
    return 0;
}

static int open_next(struct lane *lane)
{
    bool has_chunk = lane->generation == process.generation && lane->open.limit;
    lane->open.cursor = lane->open.limit = NULL;
    if (has_chunk)
        return open_after_sealing(lane);
    if (lane->generation != process.generation) {
        lane->generation = process.generation;
        lane->number = ++lane_count;
        lane->chunk_count = 0;
    }
    return open_fresh(lane, 0);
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
        /* No address space for a new thread's chunk: the other threads can go on. */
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
    if (lane->shared) {
        if (in_use)
            shared_mapping_leave_to_hook(lane->shared);
    } else if (lane->chunk && in_use) {
        exp_map_private(lane->chunk, EXP_WINDOW_SIZE);
    } else if (lane->chunk) {
        EXP_SYSCALL(munmap, lane->chunk, EXP_WINDOW_SIZE);
    }
    lane->chunk = NULL;
    lane->shared = NULL;
    lane->open.limit = NULL;
}

void chunks_disown_window(const struct lane *lane)
{
    if (lane->chunk && !lane->shared)
        exp_map_private(lane->chunk, EXP_WINDOW_SIZE);
}

void chunks_disown_shared(void)
{
    for (size_t i = 0; i < spare_count; i++)
        exp_map_private(spares[i], EXP_WINDOW_SIZE);
    shared_mappings_disown();
}

void chunks_detach(void)
{
    for (size_t i = 0; i < spare_count; i++)
        EXP_SYSCALL(munmap, spares[i], EXP_WINDOW_SIZE);
    shared_mappings_detach();
    spare_count = lane_count = window_count = seal_count = 0;
}
