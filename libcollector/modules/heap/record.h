/* The steps that every hook takes: enter, find the stack, stamp, write, leave. All hook-safe. */
#pragma once

#include "experiments/base/likely.h"
#include "experiments/write/writer.h"
#include "libcollector/include/thread_state.h"

#include <heapledger/extension.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Stacks start at the caller of the function that this is written in. That function must not end in
 * a tail call while its frame is in use, which KEEP_FRAME after the call prevents. */
#define HOOK_FRAME __builtin_frame_address(0)
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

struct recorder {
    const struct heapledger_extension *host; /* NULL until a collector has opened the experiment */
    struct heapledger_process *process;
    /* If set, it gets each packet in place of the lane. */
    void (*divert)(struct heapledger_lane *lane, const Heap_packet *packet);
    uint32_t is_selective; /* sizes are filtered or sampled */
    bool is_sampling, clears_blocks, has_free_stacks;
    bool is_unusual;        /* any of those */
    bool hooks_nest;        /* the real function of one may be hooked too */
    uint64_t sampling_mean; /* or 0 */
    uint64_t no_stack;
    const CollectorInterface *collector;
    uint64_t smallest, too_large;
    uint64_t entry_frames[EXP_ENTRY_COUNT];
};

// clang-format off
union recorder_thread THREAD_STATE(
    struct heapledger_lane *lane;
    uint64_t bytes_to_sample; /* 0 when not sampling, or not drawn yet */
    uintptr_t last_block;     /* inverted, so that a snapshot sees no pointer */
    uint64_t random_state;
    uint64_t parked_bytes;    /* see sampling_selects */
    uint64_t parked_mean;
    uint64_t packets_observed;
    /* See hooks_wrapped.c. */
    bool is_entering_wrapper;
    uint64_t wrapped_size; /* one more than was asked for, or 0 */
    uintptr_t wrapped_block;
);
// clang-format on

extern __attribute__((visibility("hidden"))) struct recorder recorder;
extern __attribute__((visibility("hidden"))) __thread union recorder_thread recorder_thread;

struct heapledger_lane *record_enter_slowly(const void *frame, enum heapledger_nesting nesting);
uint64_t record_stamp_in_order(struct heapledger_lane *lane);

ALWAYS_INLINE void record_leave(struct heapledger_lane *lane)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    lane->guard = NULL;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* NULL if record_enter_slowly has to decide. */
ALWAYS_INLINE struct heapledger_lane *record_enter_quickly(const void *frame)
{
    struct heapledger_lane *lane = recorder_thread.lane;
    if (likely(lane && !lane->guard)) {
        lane->guard = frame;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        if (likely(lane->epoch == __atomic_load_n(&recorder.process->epoch, __ATOMIC_RELAXED) &&
                   lane->cursor < lane->limit))
            return lane;
        record_leave(lane);
    }
    return NULL;
}

/* NULL if the call is not to be recorded. Either way the real functions are known afterwards. */
ALWAYS_INLINE struct heapledger_lane *record_enter(const void *frame,
                                                   enum heapledger_nesting nesting)
{
    struct heapledger_lane *lane = record_enter_quickly(frame);
    return likely(lane) ? lane : record_enter_slowly(frame, nesting);
}

/* The counter may be read early, which matters only if another thread has stamped something since.
 */
ALWAYS_INLINE uint64_t record_stamp(struct heapledger_lane *lane)
{
    struct heapledger_lane *const *solo = &recorder.process->solo;
    if (likely(__atomic_load_n(solo, __ATOMIC_RELAXED) == lane)) {
        uint64_t ticks = arch_ticks();
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        /* As exp_clock_from_ticks, for a solo lane's scale, but without a wide shift. */
        if (likely(__atomic_load_n(solo, __ATOMIC_RELAXED) == lane))
            return (uint64_t)((unsigned __int128)ticks * (lane->tick_scale << 32) >> 64) +
                   lane->tick_offset;
    }
    return record_stamp_in_order(lane);
}

/* For a release that is written only after the real call, once its outcome is known. */
ALWAYS_INLINE uint64_t record_stamp_ahead(struct heapledger_lane *lane)
{
    uint64_t time = record_stamp(lane);
    __atomic_store_n(lane->pending_time, time, __ATOMIC_RELEASE);
    return time;
}

ALWAYS_INLINE void record_settle(struct heapledger_lane *lane)
{
    __atomic_store_n(lane->pending_time, 0, __ATOMIC_RELEASE);
}

ALWAYS_INLINE uint32_t record_flags(enum exp_kind kind, enum exp_entry entry)
{
    return kind | (uint32_t)entry << EXP_FLAG_ENTRY_SHIFT;
}

ALWAYS_INLINE uint64_t record_stack(struct heapledger_lane *lane, const void *frame,
                                    enum exp_entry entry)
{
    return recorder.host->stack(lane, frame, recorder.entry_frames[entry]);
}

ALWAYS_INLINE void record_publish(struct heapledger_lane *lane, Heap_packet packet)
{
    Heap_packet *slot = (Heap_packet *)lane->cursor;
    packet.thread = lane->thread;
    exp_packet_publish(slot, &packet);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    lane->cursor = (char *)(slot + 1);
}

/* At most twice between enter and leave. */
ALWAYS_INLINE void record_write(struct heapledger_lane *lane, Heap_packet packet)
{
    if (unlikely(recorder.divert)) {
        /* A copy, so that the common path can keep the packet in registers. */
        Heap_packet copy = packet;
        recorder.divert(lane, &copy);
    } else {
        record_publish(lane, packet);
    }
}

ALWAYS_INLINE void record_write_release(struct heapledger_lane *lane, uint64_t time,
                                        const void *block, uint32_t flags)
{
    record_write(lane, (Heap_packet){.time = time,
                                     .stack = recorder.no_stack,
                                     .address = (uintptr_t)block,
                                     .type = EXP_HEAP_FREE,
                                     .flags = flags});
}

_Static_assert(HEAPLEDGER_LANE_ROOM >= 3 * sizeof(Heap_packet), "a pair and a generation");
