/* Hooks around an interpreter's own allocator, whose blocks count as malloc's. A large one comes
 * from malloc in fact, and counts once. Whatever else the allocator asks of malloc, such as its
 * tables, is an event of its own: it may be freed outside these hooks. */
#include "libcollector/include/heap_observer.h"
#include "libcollector/modules/heap/blocks.h"

static struct wrapped_allocator originals[WRAPPED_ALLOCATOR_COUNT];
static void (*before_free)(void);

ALWAYS_INLINE bool passes_over(size_t size)
{
    return sampling_passes_over(size) || sampling_innermost_passes_over(size);
}

/* `wrapped_size` is one more than the size, or 0 for a free. */
ALWAYS_INLINE struct sampling_distances begin_real_call(const struct request *request,
                                                        const void *old, size_t wrapped_size)
{
    if (request->lane)
        request->lane->admits_nested = true;
    recorder_thread.wrapped_size = wrapped_size;
    recorder_thread.wrapped_block = (uintptr_t)old;
    return sampling_suspend();
}

ALWAYS_INLINE void end_real_call(const struct request *request, struct sampling_distances kept)
{
    sampling_resume(kept);
    recorder_thread.wrapped_size = recorder_thread.wrapped_block = 0;
    if (request->lane)
        request->lane->admits_nested = false;
}

ALWAYS_INLINE struct request begin_allocating(const void *frame, enum exp_entry entry, size_t size)
{
    if (passes_over(size))
        return (struct request){0};
    recorder_thread.is_entering_wrapper = true;
    struct request request = request_begin(frame, entry, size);
    recorder_thread.is_entering_wrapper = false;
    return request;
}

#define RETURN_WRAPPED(entry, size, call)                                             \
    do {                                                                              \
        struct request request = begin_allocating(HOOK_FRAME, entry, size);           \
        struct sampling_distances kept = begin_real_call(&request, NULL, (size) + 1); \
        void *block = (call);                                                         \
        end_real_call(&request, kept);                                                \
        return request_end(&request, block);                                          \
    } while (0)

ALWAYS_INLINE void *resize_block(const struct wrapped_allocator *original, void *context, void *old,
                                 size_t size)
{
    if (!old)
        RETURN_WRAPPED(EXP_ENTRY_REALLOC, size, original->realloc(context, old, size));
    struct resize resize = {0};
    if (!release_is_unsampled(old) || !passes_over(size)) {
        recorder_thread.is_entering_wrapper = true;
        resize_begin(&resize, HOOK_FRAME, EXP_ENTRY_REALLOC, old, size);
        recorder_thread.is_entering_wrapper = false;
    }
    struct sampling_distances kept = begin_real_call(&resize.request, old, size + 1);
    void *block = original->realloc(context, old, size);
    end_real_call(&resize.request, kept);
    resize_end(&resize, block, false);
    return block;
}

ALWAYS_INLINE void free_block(const struct wrapped_allocator *original, void *context, void *block)
{
    before_free();
    if (!block || release_is_unsampled(block)) {
        original->free(context, block);
        return;
    }
    struct request request = release_begin(HOOK_FRAME, EXP_ENTRY_FREE, block);
    struct sampling_distances kept = begin_real_call(&request, block, 0);
    original->free(context, block);
    end_real_call(&request, kept);
    request_finish(&request);
}

#define DEFINE_HOOKS(index)                                                             \
    static void *malloc_##index(void *context, size_t size)                             \
    {                                                                                   \
        RETURN_WRAPPED(EXP_ENTRY_MALLOC, size, originals[index].malloc(context, size)); \
    }                                                                                   \
    static void *calloc_##index(void *context, size_t count, size_t size)               \
    {                                                                                   \
        RETURN_WRAPPED(EXP_ENTRY_CALLOC, array_size(count, size),                       \
                       originals[index].calloc(context, count, size));                  \
    }                                                                                   \
    static void *realloc_##index(void *context, void *old, size_t size)                 \
    {                                                                                   \
        return resize_block(&originals[index], context, old, size);                     \
    }                                                                                   \
    static void free_##index(void *context, void *block)                                \
    {                                                                                   \
        free_block(&originals[index], context, block);                                  \
    }

DEFINE_HOOKS(0)
DEFINE_HOOKS(1)

void __heapledger_wrap_allocators(struct wrapped_allocator allocators[WRAPPED_ALLOCATOR_COUNT],
                                  void (*on_free)(void))
{
    real_note_further_allocator();
    before_free = on_free;
    memcpy(originals, allocators, sizeof originals);
    allocators[0] =
        (struct wrapped_allocator){originals[0].context, malloc_0, calloc_0, realloc_0, free_0};
    allocators[1] =
        (struct wrapped_allocator){originals[1].context, malloc_1, calloc_1, realloc_1, free_1};
}

bool __heapledger_is_in_wrapper(void)
{
    return recorder_thread.is_entering_wrapper;
}
