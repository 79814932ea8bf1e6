#include "libcollector/modules/heap/any_function.h"

#include "libcollector/modules/heap/blocks.h"
#include "libcollector/modules/heap/clearing.h"

enum shape {
    ALLOCATES,        /* returns the block */
    CONSTRUCTS,       /* the same, but it may call a new_handler, or throw */
    STORES,           /* like posix_memalign */
    COPIES,           /* returns a new string */
    RESIZES,          /* like realloc */
    RESIZES_OR_FREES, /* a failure frees the old block */
    STRETCHES,        /* in place; returns the usable size */
    RELEASES,
    RELEASES_HEAP, /* all the blocks of one of mimalloc's heaps */
    STARTS,
};

enum { NONE = 6 };

#define EXTRA_ENTRY(shape)                          \
    ((shape) >= RELEASES  ? EXP_ENTRY_EXTRA_FREE    \
     : (shape) >= RESIZES ? EXP_ENTRY_EXTRA_REALLOC \
                          : EXP_ENTRY_EXTRA_ALLOC)

/* An allocator's operators count as its own functions: callers may have inlined some of them, and
 * the rest would then look mismatched. */
static const struct signature {
    uint8_t shape, size_argument, count_argument, entry;
} signatures[EXP_FIRST_MAPPING_CALL] = {
#define NAMED(name, shape, size, count, entry) {shape, size, count, EXP_ENTRY_##entry},
#define EXTRA(name, shape, size, count) {shape, size, count, EXTRA_ENTRY(shape)},
#define NEW(...) {CONSTRUCTS, 0, NONE, EXP_ENTRY_EXTRA_ALLOC},
#define DELETE(...) {RELEASES, NONE, NONE, EXP_ENTRY_EXTRA_FREE},
    // clang-format off
    EXP_STANDARD_FUNCTIONS(NAMED) EXP_HELPER_FUNCTIONS(NAMED) EXP_FURTHER_FUNCTIONS(EXTRA)
    EXP_BRANDED_FUNCTIONS(EXTRA) EXP_NEW_OPERATORS(NEW) EXP_DELETE_OPERATORS(DELETE)
    EXP_STARTING_FUNCTIONS(EXTRA)
    // clang-format on
};

typedef uintptr_t any_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

ALWAYS_INLINE uintptr_t call_real(const struct any_call *call)
{
    const uintptr_t *arguments = call->arguments;
    return ((any_function *)call->real)(arguments[0], arguments[1], arguments[2], arguments[3],
                                        arguments[4], arguments[5]);
}

static size_t size_of(const struct any_call *call, struct signature signature)
{
    uintptr_t first = call->arguments[signature.size_argument];
    bool has_second = signature.count_argument != NONE;
    uintptr_t second = has_second ? call->arguments[signature.count_argument] : 1;
    if (signature.shape == COPIES)
        return first ? strnlen((const char *)first, has_second ? second : SIZE_MAX / 2) + 1 : 0;
    return array_size(first, second);
}

/* Blocks of the standard entry points are cleared as they are recorded. */
static void clear(struct signature signature, void *block, size_t size)
{
    if (unlikely(recorder.clears_blocks) && block && signature.entry >= EXP_ENTRY_EXTRA_ALLOC)
        clearing_wipe(block, size, signature.shape == COPIES ? size : 0);
}

static uintptr_t allocate(const struct any_call *call, struct signature signature, size_t size)
{
    struct request request = request_begin(
        call->frame,
        signature.entry == EXP_ENTRY_EXTRA_REALLOC ? EXP_ENTRY_EXTRA_ALLOC : signature.entry, size);
    uintptr_t result = call_real(call);
    void *block = (void *)result;
    if (signature.shape == STORES)
        block = (int)result ? NULL : *(void **)call->arguments[0];
    clear(signature, block, size);
    request_end(&request, block);
    return result;
}

static uintptr_t construct(const struct any_call *call, struct signature signature, size_t size)
{
    uint64_t distance = recorder_thread.parked_bytes;
    blocks_forget_last();
    void *block = (void *)call_real(call);
    clear(signature, block, size);
    /* A hook within has recorded it, or has passed over it. */
    if (!blocks_has_recorded(block) && distance == recorder_thread.parked_bytes)
        blocks_record_allocated(call->frame, signature.entry, size, block);
    return (uintptr_t)block;
}

static uintptr_t resize(const struct any_call *call, struct signature signature, void *old,
                        size_t size)
{
    struct resize resize;
    resize_begin(&resize, call->frame, signature.entry, old, size);
    uintptr_t result = call_real(call);
    if (signature.shape == STRETCHES)
        resize_end(&resize, result >= size ? old : NULL, false);
    else
        resize_end(&resize, (void *)result, size == 0 || signature.shape == RESIZES_OR_FREES);
    return result;
}

static struct request begin_release(const void *frame, enum exp_entry entry, const void *block)
{
    return block && !release_is_unsampled(block) ? release_begin(frame, entry, block)
                                                 : (struct request){0};
}

typedef bool block_visitor(const void *heap, const void *area, void *block, size_t size,
                           void *frame);
typedef bool heap_visitor(const void *heap, bool all_blocks, block_visitor *visitor, void *frame);

static bool release_visited(const void *heap, const void *area, void *block, size_t size,
                            void *frame)
{
    (void)heap, (void)area, (void)size;
    struct request request = begin_release(frame, EXP_ENTRY_EXTRA_FREE, block);
    request_finish(&request);
    return true;
}

static void release(const struct any_call *call, struct signature signature)
{
    const void *subject = (const void *)call->arguments[0];
    if (signature.shape == RELEASES_HEAP && call->heap_visitor)
        ((heap_visitor *)call->heap_visitor)(subject, true, release_visited, (void *)call->frame);
    struct request request =
        begin_release(call->frame, signature.entry, signature.shape == RELEASES ? subject : NULL);
    if (signature.shape == STARTS)
        request = (struct request){.lane = record_enter(call->frame, HEAPLEDGER_SKIP_NESTED),
                                   .frame = call->frame};
    call_real(call);
    request_finish(&request);
}

void any_function_serve(const struct any_call *call, uintptr_t *result)
{
    struct signature signature = signatures[call->function];
    if (signature.shape >= RELEASES) {
        release(call, signature);
        return;
    }
    size_t size = size_of(call, signature);
    void *old =
        signature.shape >= RESIZES ? (void *)call->arguments[signature.size_argument - 1] : NULL;
    *result = old                             ? resize(call, signature, old, size)
              : signature.shape == CONSTRUCTS ? construct(call, signature, size)
                                              : allocate(call, signature, size);
}
