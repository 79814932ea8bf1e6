/* The C library's allocation functions. */
#include "libcollector/modules/heap/hooks_malloc.h"

#include "libcollector/bind/symbols.h"
#include "libcollector/modules/heap/blocks.h"

/* The common hooks keep their recording apart, so that an unsampled call saves no registers. They
 * reach it by a tail call, which rules.mk ensures: a frame of theirs would be in every stack. */
static __attribute__((noinline)) void *record_malloc(size_t size)
{
    struct request request = request_begin(HOOK_FRAME, EXP_ENTRY_MALLOC, size);
    return request_end(&request, real_calls.malloc(size));
}

HEAPLEDGER_EXPORT void *malloc(size_t size)
{
    return sampling_passes_over(size) ? real_calls.malloc(size) : record_malloc(size);
}

static __attribute__((noinline)) void *record_calloc(size_t count, size_t size)
{
    struct request request = request_begin(HOOK_FRAME, EXP_ENTRY_CALLOC, array_size(count, size));
    return request_end(&request, real_calls.calloc(count, size));
}

HEAPLEDGER_EXPORT void *calloc(size_t count, size_t size)
{
    return sampling_passes_over(array_size(count, size)) ? real_calls.calloc(count, size)
                                                         : record_calloc(count, size);
}

HEAPLEDGER_EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    RETURN_ALLOCATED(EXP_ENTRY_ALIGNED_ALLOC, size, real_calls.aligned_alloc(alignment, size));
}

HEAPLEDGER_EXPORT void *memalign(size_t alignment, size_t size)
{
    RETURN_ALLOCATED(EXP_ENTRY_MEMALIGN, size, real_calls.memalign(alignment, size));
}

HEAPLEDGER_EXPORT void *valloc(size_t size)
{
    RETURN_ALLOCATED(EXP_ENTRY_VALLOC, size, real_calls.valloc(size));
}

HEAPLEDGER_EXPORT void *pvalloc(size_t size)
{
    RETURN_ALLOCATED(EXP_ENTRY_PVALLOC, size, real_calls.pvalloc(size));
}

HEAPLEDGER_EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
    if (sampling_passes_over(size))
        return real_calls.posix_memalign(block, alignment, size);
    struct request request = request_begin(HOOK_FRAME, EXP_ENTRY_POSIX_MEMALIGN, size);
    int error = real_calls.posix_memalign(block, alignment, size);
    request_end(&request, error ? NULL : *block);
    return error;
}

static __attribute__((noinline)) void record_free(void *block)
{
    struct request request = release_begin(HOOK_FRAME, EXP_ENTRY_FREE, block);
    real_calls.free(block);
    request_finish(&request);
}

ALWAYS_INLINE void free_block(void *block)
{
    if (release_is_unsampled(block))
        real_calls.free(block);
    else
        record_free(block);
}

static __attribute__((noinline, cold)) void free_for_loader(void *block)
{
    blocks_check_unloads();
    free_block(block);
}

ALWAYS_INLINE void free_for(const void *caller, void *block)
{
    if (!block)
        return;
    if (unlikely(real_is_loader((uintptr_t)caller)))
        free_for_loader(block);
    else
        free_block(block);
}

HEAPLEDGER_EXPORT void free(void *block)
{
    free_for(__builtin_return_address(0), block);
}

static void free_at_entry(void *block)
{
    if (unlikely(real_is_libcs_malloc((uintptr_t)__builtin_return_address(0))))
        real_calls.free(block);
    else
        free_for(__builtin_return_address(0), block);
}

static void *malloc_at_entry(size_t size)
{
    return sampling_innermost_passes_over(size) ? real_calls.malloc(size) : record_malloc(size);
}

void *malloc_hook_for(enum exp_function function)
{
    if (function == EXP_FUNCTION_free)
        return (void *)free_at_entry;
    return real_calls.is_mimalloc ? (void *)record_malloc : (void *)malloc_at_entry;
}

static void hook_cfree(void *block)
{
    real_ensure();
    if (block)
        RETURN_RELEASED(EXP_ENTRY_FREE, block, real_calls.old_cfree(block));
}
EXPORT_VERSION(hook_cfree, "cfree@" ARCH_GLIBC_FIRST);

ALWAYS_INLINE void *call_resizer(void *old, size_t count, size_t size, bool by_array)
{
    return by_array ? real_calls.reallocarray(old, count, size)
                    : real_calls.realloc(old, count * size);
}

ALWAYS_INLINE void *resize_block(enum exp_entry entry, void *old, size_t count, size_t size,
                                 bool by_array)
{
    size_t total = array_size(count, size);
    if (!old)
        RETURN_ALLOCATED(entry, total, call_resizer(old, count, size, by_array));
    if (resize_is_unsampled(old, total))
        return call_resizer(old, count, size, by_array);
    struct resize resize;
    resize_begin(&resize, HOOK_FRAME, entry, old, total);
    void *block = call_resizer(old, count, size, by_array);
    resize_end(&resize, block, total == 0);
    return block;
}

static __attribute__((noinline)) void *record_realloc(void *old, size_t size)
{
    return resize_block(EXP_ENTRY_REALLOC, old, 1, size, false);
}

HEAPLEDGER_EXPORT void *realloc(void *old, size_t size)
{
    return resize_is_unsampled(old, size) ? real_calls.realloc(old, size)
                                          : record_realloc(old, size);
}

HEAPLEDGER_EXPORT void *reallocarray(void *old, size_t count, size_t size)
{
    real_ensure();
    if (real_calls.route.reallocarray == ROUTE_THROUGH)
        return real_calls.reallocarray(old, count, size);
    bool by_array =
        real_calls.route.reallocarray == ROUTE_OWN || array_size(count, size) == SIZE_MAX;
    return resize_block(EXP_ENTRY_REALLOCARRAY, old, count, size, by_array);
}
