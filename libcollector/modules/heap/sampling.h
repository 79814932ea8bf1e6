/* Poisson sampling by bytes, and the set of sampled blocks. Hook-safe; no locks. */
#pragma once

#include "libcollector/modules/heap/record.h"

/* Without a seed, each run draws other samples. */
void sampling_init(bool has_seed, uint64_t seed);
/* In a forked child. The set stays, so that its frees of inherited samples are recorded. */
void sampling_restart(void);

/* True if the request falls short of the thread's next sample, and so needs nothing more. */
ALWAYS_INLINE bool sampling_passes_over(size_t size)
{
    if (size >= recorder_thread.bytes_to_sample || recorder_thread.bytes_to_sample == 1)
        return false;
    recorder_thread.bytes_to_sample -= size + (size == 0);
    return true;
}

/* The same where hooks nest, for a function that is known to call no other hooked one. */
ALWAYS_INLINE bool sampling_innermost_passes_over(size_t size)
{
    if (size >= recorder_thread.parked_bytes || recorder_thread.parked_bytes == 1 ||
        recorder_thread.parked_mean != recorder.sampling_mean || recorder_thread.lane->guard)
        return false;
    recorder_thread.parked_bytes -= size + (size == 0);
    return true;
}

struct sampling_distances {
    uint64_t present, parked;
};

/* Around a real call that may call malloc for the same bytes, which must not be drawn twice. */
ALWAYS_INLINE struct sampling_distances sampling_suspend(void)
{
    struct sampling_distances kept = {recorder_thread.bytes_to_sample,
                                      recorder_thread.parked_bytes};
    if (recorder.is_sampling)
        recorder_thread.bytes_to_sample = UINT64_MAX;
    return kept;
}

ALWAYS_INLINE void sampling_resume(struct sampling_distances kept)
{
    recorder_thread.bytes_to_sample = kept.present;
    recorder_thread.parked_bytes = kept.parked;
}

/* Whether a request is a sample. Its hook holds the guard. */
bool sampling_selects(size_t size);

/* Two filters count the samples in each bucket. The coarse one is small enough to stay in the
 * nearest cache, and answers nearly all frees while the heap is under some hundred MiB. */
enum { SAMPLING_BUCKET_BITS = 16, SAMPLING_COARSE_BUCKETS = 1 << 13 };
extern __attribute__((visibility("hidden"))) struct sampling_filters {
    uint8_t coarse[SAMPLING_COARSE_BUCKETS], fine[1 << SAMPLING_BUCKET_BITS];
} sampling_filters;

/* The blocks of one KiB share a cache line of a filter, which so displaces little else. */
ALWAYS_INLINE size_t sampling_bucket(const void *block)
{
    uintptr_t kibibyte = (uintptr_t)block / 1024, place = (uintptr_t)block % 1024 / 16;
    return (kibibyte * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SAMPLING_BUCKET_BITS)) ^ place;
}

ALWAYS_INLINE bool sampling_may_hold(const void *block)
{
    size_t bucket = sampling_bucket(block);
    return unlikely(__atomic_load_n(&sampling_filters.coarse[bucket % SAMPLING_COARSE_BUCKETS],
                                    __ATOMIC_RELAXED)) &&
           __atomic_load_n(&sampling_filters.fine[bucket], __ATOMIC_RELAXED);
}

/* False when out of memory. */
bool sampling_add(const void *block);
/* Returns whether the block was in the set. */
bool sampling_remove(const void *block);
