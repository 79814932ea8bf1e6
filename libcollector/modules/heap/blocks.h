/* What the hooks of malloc's family do before and after the real call. All hook-safe. */
#pragma once

#include "libcollector/modules/heap/real.h"
#include "libcollector/modules/heap/record.h"
#include "libcollector/modules/heap/sampling.h"
#include "libcollector/modules/heap/segment.h"

struct request {
    struct heapledger_lane *lane; /* NULL if nothing is to be recorded */
    const void *frame;
    enum exp_entry entry;
    size_t size;
    uint64_t stack; /* 0 if the new block is not to be recorded */
};

bool blocks_select(const struct heapledger_lane *lane, size_t size);
/* An allocation that failed, is a sample or is to be cleared. */
void blocks_write_unusual(struct request request, void *block);
/* A release that may be of no sample, or is to have a stack. */
void blocks_release_unusual(struct heapledger_lane *lane, const void *frame, enum exp_entry entry,
                            const void *block);

/* As record_enter_slowly, but NULL for the call by which a wrapped allocator gets or frees the very
 * block that its own hook records. */
struct heapledger_lane *blocks_enter_for_size(const void *frame, size_t size);
struct heapledger_lane *blocks_enter_for_block(const void *frame, const void *block);

/* The stack comes before the real call, which may move an interpreter's own stack. */
ALWAYS_INLINE struct request request_begin(const void *frame, enum exp_entry entry, size_t size)
{
    struct heapledger_lane *lane = record_enter_quickly(frame);
    if (unlikely(!lane))
        lane = blocks_enter_for_size(frame, size);
    struct request request = {lane, frame, entry, size, 0};
    if (likely(lane) &&
        (likely(!(lane->paused | recorder.is_selective)) || blocks_select(lane, size)))
        request.stack = record_stack(lane, frame, entry);
    return request;
}

ALWAYS_INLINE void request_write(const struct request *request, enum exp_heap_type type,
                                 const void *block, const void *old, uint32_t flags)
{
    flags |= record_flags(EXP_KIND_MALLOC, request->entry);

    record_write(request->lane, (Heap_packet){.time = record_stamp(request->lane),
                                              .stack = request->stack,
                                              .size = request->size,
                                              .address = (uintptr_t)block,
                                              .old_address = (uintptr_t)old,
                                              .type = type,
                                              .flags = flags});
}

/* Ends a request that has recorded what it had to. */
ALWAYS_INLINE void request_finish(const struct request *request)
{
    if (likely(request->lane)) {
        record_leave(request->lane);
        segment_check(request->frame);
    }
}

/* Returns the block, which is NULL for a failure. */
ALWAYS_INLINE void *request_end(const struct request *request, void *block)
{
    recorder_thread.last_block = ~(uintptr_t)block;
    if (likely(request->stack && block && !recorder.is_unusual))
        request_write(request, EXP_HEAP_ALLOC, block, NULL, 0);
    else if (request->stack)
        blocks_write_unusual(*request, block);
    request_finish(request);
    return block;
}

/* The body of an allocating hook, whose real call is `call`. */
#define RETURN_ALLOCATED(entry, size, call)                              \
    do {                                                                 \
        if (sampling_passes_over(size))                                  \
            return (call);                                               \
        struct request request = request_begin(HOOK_FRAME, entry, size); \
        return request_end(&request, (call));                            \
    } while (0)

/* Around a real call without a guard, which may get its block from another of our hooks. */
ALWAYS_INLINE void blocks_forget_last(void)
{
    recorder_thread.last_block = 0;
}

ALWAYS_INLINE bool blocks_has_recorded(const void *block)
{
    return block && recorder_thread.last_block == ~(uintptr_t)block;
}

/* Records a block that has been allocated already, by a call that could not be guarded. */
void blocks_record_allocated(const void *frame, enum exp_entry entry, size_t size, void *block);

/* Before a free by the loader, which frees an object's records after unmapping it and before
 * another can be loaded. */
void blocks_check_unloads(void);

/* Whether a block's release is of no concern, because it is not among the samples. */
ALWAYS_INLINE bool release_is_unsampled(const void *block)
{
    return recorder.is_sampling && likely(!sampling_may_hold(block));
}

/* Before the real call: once released, another thread may receive the address. */
ALWAYS_INLINE struct request release_begin(const void *frame, enum exp_entry entry,
                                           const void *block)
{
    /* The allocator will want the block's header, and reading the clock holds back its load. */
    __builtin_prefetch((const char *)block - sizeof(size_t));
    struct request request = {record_enter_quickly(frame), frame, entry, 0, 0};
    if (unlikely(!request.lane))
        request.lane = blocks_enter_for_block(frame, block);
    uint32_t flags = record_flags(EXP_KIND_MALLOC, entry);
    if (likely(request.lane && !recorder.is_unusual))
        record_write_release(request.lane, record_stamp(request.lane), block, flags);
    else if (request.lane)
        blocks_release_unusual(request.lane, frame, entry, block);
    return request;
}

/* The body of a releasing hook, for a block that is not NULL. */
#define RETURN_RELEASED(entry, block, call)                               \
    do {                                                                  \
        if (release_is_unsampled(block)) {                                \
            (call);                                                       \
            return;                                                       \
        }                                                                 \
        struct request request = release_begin(HOOK_FRAME, entry, block); \
        (call);                                                           \
        request_finish(&request);                                         \
        return;                                                           \
    } while (0)

struct resize {
    struct request request;
    const void *old;       /* NULL if its release is not to be recorded */
    uint64_t release_time; /* 0 while no other thread could take the old address */
    size_t old_room;       /* if what lies beyond it is to be cleared; else 0 */
};

/* Whether neither the old block nor the new one is among the samples. */
ALWAYS_INLINE bool resize_is_unsampled(const void *old, size_t size)
{
    return release_is_unsampled(old) && sampling_passes_over(size);
}

void resize_begin(struct resize *resize, const void *frame, enum exp_entry entry, const void *old,
                  size_t size);
/* A NULL block is a failure, unless `released` says that the old block is gone all the same. */
void resize_end(const struct resize *resize, void *block, bool released);

/* The product, or a size that no allocator grants. */
ALWAYS_INLINE size_t array_size(size_t count, size_t size)
{
    size_t product;
    return __builtin_mul_overflow(count, size, &product) ? SIZE_MAX : product;
}
