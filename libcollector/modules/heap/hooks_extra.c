#include "libcollector/modules/heap/hooks_extra.h"

#include "libcollector/bind/symbols.h"
#include "libcollector/modules/heap/blocks.h"
#include "libcollector/modules/heap/clearing.h"

enum shape {
    ALLOCATES,        /* returns the block; it may throw */
    STORES,           /* like posix_memalign */
    COPIES,           /* returns a new string */
    RESIZES,          /* like realloc */
    RESIZES_OR_FREES, /* a failure frees the old block */
    STRETCHES,        /* in place; returns the usable size */
    RELEASES,
    RELEASES_HEAP, /* all the blocks of one of mimalloc's heaps */
};

enum { NONE = 6, ARGUMENT_COUNT = NONE };

/* X(function, shape, the two arguments whose product is the size). The block to resize is the
 * argument before them. */
#define EXTRA_FUNCTIONS(X)                            \
    X(free_sized, RELEASES, NONE, NONE)               \
    X(free_aligned_sized, RELEASES, NONE, NONE)       \
    X(cfree, RELEASES, NONE, NONE)                    \
    X(mallocx, ALLOCATES, 0, NONE)                    \
    X(rallocx, RESIZES, 1, NONE)                      \
    X(xallocx, STRETCHES, 1, NONE)                    \
    X(dallocx, RELEASES, NONE, NONE)                  \
    X(sdallocx, RELEASES, NONE, NONE)                 \
    X(mi_malloc, ALLOCATES, 0, NONE)                  \
    X(mi_malloc_small, ALLOCATES, 0, NONE)            \
    X(mi_malloc_aligned, ALLOCATES, 0, NONE)          \
    X(mi_malloc_aligned_at, ALLOCATES, 0, NONE)       \
    X(mi_zalloc, ALLOCATES, 0, NONE)                  \
    X(mi_zalloc_small, ALLOCATES, 0, NONE)            \
    X(mi_zalloc_aligned, ALLOCATES, 0, NONE)          \
    X(mi_zalloc_aligned_at, ALLOCATES, 0, NONE)       \
    X(mi_mallocn, ALLOCATES, 0, 1)                    \
    X(mi_calloc, ALLOCATES, 0, 1)                     \
    X(mi_calloc_aligned, ALLOCATES, 0, 1)             \
    X(mi_calloc_aligned_at, ALLOCATES, 0, 1)          \
    X(mi_memalign, ALLOCATES, 1, NONE)                \
    X(mi_aligned_alloc, ALLOCATES, 1, NONE)           \
    X(mi_valloc, ALLOCATES, 0, NONE)                  \
    X(mi_pvalloc, ALLOCATES, 0, NONE)                 \
    X(mi_new, ALLOCATES, 0, NONE)                     \
    X(mi_new_n, ALLOCATES, 0, 1)                      \
    X(mi_new_nothrow, ALLOCATES, 0, NONE)             \
    X(mi_new_aligned, ALLOCATES, 0, NONE)             \
    X(mi_new_aligned_nothrow, ALLOCATES, 0, NONE)     \
    X(mi_posix_memalign, STORES, 2, NONE)             \
    X(mi_strdup, COPIES, NONE, NONE)                  \
    X(mi_strndup, COPIES, NONE, NONE)                 \
    X(mi_realloc, RESIZES, 1, NONE)                   \
    X(mi_realloc_aligned, RESIZES, 1, NONE)           \
    X(mi_realloc_aligned_at, RESIZES, 1, NONE)        \
    X(mi_rezalloc, RESIZES, 1, NONE)                  \
    X(mi_rezalloc_aligned, RESIZES, 1, NONE)          \
    X(mi_expand, RESIZES, 1, NONE)                    \
    X(mi_reallocn, RESIZES, 1, 2)                     \
    X(mi_reallocarray, RESIZES, 1, 2)                 \
    X(mi_recalloc, RESIZES, 1, 2)                     \
    X(mi_recalloc_aligned, RESIZES, 1, 2)             \
    X(mi_reallocf, RESIZES_OR_FREES, 1, NONE)         \
    X(mi_free, RELEASES, NONE, NONE)                  \
    X(mi_cfree, RELEASES, NONE, NONE)                 \
    X(mi_free_size, RELEASES, NONE, NONE)             \
    X(mi_free_aligned, RELEASES, NONE, NONE)          \
    X(mi_free_size_aligned, RELEASES, NONE, NONE)     \
    X(mi_heap_malloc, ALLOCATES, 1, NONE)             \
    X(mi_heap_malloc_small, ALLOCATES, 1, NONE)       \
    X(mi_heap_malloc_aligned, ALLOCATES, 1, NONE)     \
    X(mi_heap_malloc_aligned_at, ALLOCATES, 1, NONE)  \
    X(mi_heap_zalloc, ALLOCATES, 1, NONE)             \
    X(mi_heap_zalloc_aligned, ALLOCATES, 1, NONE)     \
    X(mi_heap_zalloc_aligned_at, ALLOCATES, 1, NONE)  \
    X(mi_heap_alloc_new, ALLOCATES, 1, NONE)          \
    X(mi_heap_alloc_new_n, ALLOCATES, 1, 2)           \
    X(mi_heap_mallocn, ALLOCATES, 1, 2)               \
    X(mi_heap_calloc, ALLOCATES, 1, 2)                \
    X(mi_heap_calloc_aligned, ALLOCATES, 1, 2)        \
    X(mi_heap_calloc_aligned_at, ALLOCATES, 1, 2)     \
    X(mi_heap_strdup, COPIES, NONE, NONE)             \
    X(mi_heap_strndup, COPIES, NONE, NONE)            \
    X(mi_heap_realloc, RESIZES, 2, NONE)              \
    X(mi_heap_realloc_aligned, RESIZES, 2, NONE)      \
    X(mi_heap_realloc_aligned_at, RESIZES, 2, NONE)   \
    X(mi_heap_rezalloc, RESIZES, 2, NONE)             \
    X(mi_heap_rezalloc_aligned, RESIZES, 2, NONE)     \
    X(mi_heap_reallocn, RESIZES, 2, 3)                \
    X(mi_heap_recalloc, RESIZES, 2, 3)                \
    X(mi_heap_recalloc_aligned, RESIZES, 2, 3)        \
    X(mi_heap_reallocf, RESIZES_OR_FREES, 2, NONE)    \
    X(mi_heap_destroy, RELEASES_HEAP, NONE, NONE)     \
    X(tc_malloc, ALLOCATES, 0, NONE)                  \
    X(tc_malloc_skip_new_handler, ALLOCATES, 0, NONE) \
    X(tc_calloc, ALLOCATES, 0, 1)                     \
    X(tc_memalign, ALLOCATES, 1, NONE)                \
    X(tc_valloc, ALLOCATES, 0, NONE)                  \
    X(tc_pvalloc, ALLOCATES, 0, NONE)                 \
    X(tc_new, ALLOCATES, 0, NONE)                     \
    X(tc_newarray, ALLOCATES, 0, NONE)                \
    X(tc_new_nothrow, ALLOCATES, 0, NONE)             \
    X(tc_newarray_nothrow, ALLOCATES, 0, NONE)        \
    X(tc_new_aligned, ALLOCATES, 0, NONE)             \
    X(tc_newarray_aligned, ALLOCATES, 0, NONE)        \
    X(tc_posix_memalign, STORES, 2, NONE)             \
    X(tc_realloc, RESIZES, 1, NONE)                   \
    X(tc_free, RELEASES, NONE, NONE)                  \
    X(tc_cfree, RELEASES, NONE, NONE)                 \
    X(tc_free_sized, RELEASES, NONE, NONE)            \
    X(tc_delete, RELEASES, NONE, NONE)                \
    X(tc_deletearray, RELEASES, NONE, NONE)           \
    X(tc_delete_sized, RELEASES, NONE, NONE)          \
    X(tc_deletearray_sized, RELEASES, NONE, NONE)     \
    X(tc_delete_nothrow, RELEASES, NONE, NONE)        \
    X(tc_deletearray_nothrow, RELEASES, NONE, NONE)   \
    X(tc_delete_aligned, RELEASES, NONE, NONE)        \
    X(tc_deletearray_aligned, RELEASES, NONE, NONE)

enum extra_index {
#define INDEX(name, ...) INDEX_##name,
    EXTRA_FUNCTIONS(INDEX)
#undef INDEX
        EXTRA_COUNT
};

static const struct signature {
    uint8_t shape, size_argument, count_argument;
} signatures[EXTRA_COUNT] = {
#define SIGNATURE(name, ...) {__VA_ARGS__},
    EXTRA_FUNCTIONS(SIGNATURE)
#undef SIGNATURE
};

static struct redirection redirections[EXTRA_COUNT];

typedef uintptr_t extra_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

struct call {
    const void *frame;
    enum extra_index index;
    uintptr_t arguments[ARGUMENT_COUNT + 1]; /* the one at NONE is 1 */
};

static uintptr_t call_real(const struct call *call)
{
    const uintptr_t *arguments = call->arguments;
    return ((extra_function *)redirections[call->index].original)(
        arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
}

static uintptr_t allocate(const struct call *call, enum shape shape, size_t size)
{
    blocks_forget_last();
    uintptr_t result = call_real(call);
    void *block = (void *)result;
    if (shape == STORES)
        block = (int)result ? NULL : *(void **)call->arguments[0];
    if (shape == COPIES && block)
        size = strlen(block) + 1;
    if (recorder.clears_blocks && block)
        clearing_wipe(block, size, shape == COPIES ? size : 0);
    if (!blocks_has_recorded(block))
        blocks_record_allocated(call->frame, EXP_ENTRY_EXTRA_ALLOC, size, block);
    return result;
}

static uintptr_t resize(const struct call *call, enum shape shape, void *old, size_t size)
{
    struct resize resize;
    resize_begin(&resize, call->frame, EXP_ENTRY_EXTRA_REALLOC, old, size);
    uintptr_t result = call_real(call);
    if (shape == STRETCHES)
        resize_end(&resize, result >= size ? old : NULL, false);
    else
        resize_end(&resize, (void *)result, size == 0 || shape == RESIZES_OR_FREES);
    return result;
}

static struct request begin_release(const void *frame, const void *block)
{
    return block && !release_is_unsampled(block) ? release_begin(frame, EXP_ENTRY_EXTRA_FREE, block)
                                                 : (struct request){0};
}

typedef bool block_visitor(const void *heap, const void *area, void *block, size_t size,
                           void *frame);
static bool (*visit_heap)(const void *heap, bool all_blocks, block_visitor *visitor, void *frame);

static bool release_visited(const void *heap, const void *area, void *block, size_t size,
                            void *frame)
{
    (void)heap;
    (void)area;
    (void)size;
    struct request request = begin_release(frame, block);
    request_finish(&request);
    return true;
}

static void release(const struct call *call, enum shape shape)
{
    const void *subject = (const void *)call->arguments[0];
    if (shape == RELEASES_HEAP && visit_heap)
        visit_heap(subject, true, release_visited, (void *)call->frame);
    struct request request = begin_release(call->frame, shape == RELEASES ? subject : NULL);
    call_real(call);
    request_finish(&request);
}

static __attribute__((noinline)) uintptr_t serve(const struct call *call)
{
    struct signature signature = signatures[call->index];
    size_t size = array_size(call->arguments[signature.size_argument],
                             call->arguments[signature.count_argument]);
    if (signature.shape >= RELEASES) {
        release(call, signature.shape);
        return 0;
    }
    void *old =
        signature.shape >= RESIZES ? (void *)call->arguments[signature.size_argument - 1] : NULL;
    return old ? resize(call, signature.shape, old, size) : allocate(call, signature.shape, size);
}

#define DEFINE_WRAPPER(name, ...)                                                                 \
    static uintptr_t wrap_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, \
                                 uintptr_t f)                                                     \
    {                                                                                             \
        return serve(&(struct call){HOOK_FRAME, INDEX_##name, {a, b, c, d, e, f, 1}});            \
    }
EXTRA_FUNCTIONS(DEFINE_WRAPPER)

/* Only the allocator that serves malloc is hooked: its blocks may be given to `free`. */
void extra_redirect(void)
{
#define DESCRIBE(name, ...) \
    redirections[INDEX_##name] = (struct redirection){#name, (void *)wrap_##name, NULL};
    EXTRA_FUNCTIONS(DESCRIBE)
#undef DESCRIBE
    visit_heap = (__typeof__(visit_heap))symbols_next("mi_heap_visit_blocks").address;
    symbols_redirect(symbols_next("malloc").object, redirections, EXTRA_COUNT);
}
