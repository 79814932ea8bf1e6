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

enum { SAMPLING_BUCKET_BITS = 16 };
extern __attribute__((visibility("hidden"))) uint8_t sampling_filter[1 << SAMPLING_BUCKET_BITS];

/* The blocks of one KiB share a cache line of the filter, which so displaces little else. */
ALWAYS_INLINE size_t sampling_bucket(const void *block)
{
    uintptr_t kibibyte = (uintptr_t)block / 1024, place = (uintptr_t)block % 1024 / 16;
    return (kibibyte * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SAMPLING_BUCKET_BITS)) ^ place;
}

ALWAYS_INLINE bool sampling_may_hold(const void *block)
{
    return __atomic_load_n(&sampling_filter[sampling_bucket(block)], __ATOMIC_RELAXED);
}

/* False when out of memory. */
bool sampling_add(const void *block);
/* Returns whether the block was in the set. */
bool sampling_remove(const void *block);
