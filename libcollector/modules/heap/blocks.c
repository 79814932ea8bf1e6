#include "libcollector/modules/heap/blocks.h"

#include "libcollector/modules/heap/clearing.h"

#include <sys/param.h>
#include <sys/single_threaded.h>

/* What two debugging layers of a wrapped allocator may put around a block, and before it. */
enum { MOST_PADDING = 64, HEADER_PADDING = 32 };

struct heapledger_lane *blocks_enter_for_size(const void *frame, size_t size)
{
    uint64_t wrapped = recorder_thread.wrapped_size;
    return wrapped && size + 1 - wrapped <= MOST_PADDING
               ? NULL
               : record_enter_slowly(frame, HEAPLEDGER_SKIP_NESTED);
}

struct heapledger_lane *blocks_enter_for_block(const void *frame, const void *block)
{
    if (recorder_thread.wrapped_block - (uintptr_t)block > HEADER_PADDING)
        return record_enter_slowly(frame, HEAPLEDGER_SKIP_NESTED);
    recorder_thread.wrapped_block = 0;
    return NULL;
}

bool blocks_select(const struct heapledger_lane *lane, size_t size)
{
    /* The sampler goes first, so that it draws again whatever the rest says. */
    return (!recorder.is_sampling || sampling_selects(size)) && !lane->paused &&
           size >= recorder.smallest && (!recorder.too_large || size < recorder.too_large);
}

/* Returns the flag for the block's packet. */
static uint32_t note_if_sample(const void *block)
{
    static bool has_warned;
    if (!recorder.is_sampling)
        return 0;
    if (!sampling_add(block) && !__atomic_exchange_n(&has_warned, true, __ATOMIC_RELAXED))
        recorder.host->warn("sampling", "memory ran out for the list of sampled blocks, so some "
                                        "that were freed are shown as leaked");
    return EXP_FLAG_SAMPLED;
}

/* Of a new block, the bytes that the real call has filled in. */
static size_t content_size(const struct request *request)
{
    switch (request->entry) {
    case EXP_ENTRY_CALLOC:
    case EXP_ENTRY_STRDUP:
    case EXP_ENTRY_STRNDUP:
    case EXP_ENTRY_REALPATH:
        return request->size;
    case EXP_ENTRY_EXTRA_ALLOC: /* its hook knows */
        return SIZE_MAX;
    default:
        return 0;
    }
}

void blocks_release_unusual(struct heapledger_lane *lane, const void *frame, enum exp_entry entry,
                            const void *block)
{
    if (recorder.is_sampling && !sampling_remove(block))
        return;
    struct request request = {lane, frame, entry, 0, 0};
    request.stack = recorder.has_free_stacks ? record_stack(lane, frame, entry) : 0;
    request.stack = request.stack ? request.stack : recorder.no_stack;
    request_write(&request, EXP_HEAP_FREE, block, NULL, 0);
}

void blocks_write_unusual(struct request request, void *block)
{
    if (recorder.clears_blocks && block)
        clearing_wipe(block, request.size, content_size(&request));
    request_write(&request, EXP_HEAP_ALLOC, block, NULL,
                  block ? note_if_sample(block) : EXP_FLAG_FAILED);
}

void blocks_check_unloads(void)
{
    if (recorder.host)
        recorder.host->check_unloads();
}

void blocks_record_allocated(const void *frame, enum exp_entry entry, size_t size, void *block)
{
    if (sampling_passes_over(size))
        return;
    struct request request = request_begin(frame, entry, size);
    request_end(&request, block);
}

void resize_begin(struct resize *resize, const void *frame, enum exp_entry entry, const void *old,
                  size_t size)
{
    *resize = (struct resize){request_begin(frame, entry, size), old, 0, 0};
    if (unlikely(recorder.clears_blocks) && resize->request.lane)
        resize->old_room = clearing_room(old);
    if (!resize->request.lane || (recorder.is_sampling && !sampling_remove(old)))
        resize->old = NULL;
    if (resize->old && !__libc_single_threaded)
        resize->release_time = record_stamp_ahead(resize->request.lane);
}

static void write_release(const struct resize *resize, uint32_t flags)
{
    struct heapledger_lane *lane = resize->request.lane;
    if (resize->old)
        record_write_release(lane, resize->release_time ? resize->release_time : record_stamp(lane),
                             resize->old,
                             flags | record_flags(EXP_KIND_MALLOC, resize->request.entry));
}

static void write_resize(const struct resize *resize, const void *block, bool released)
{
    const struct request *request = &resize->request;
    if (!block && released) {
        write_release(resize, 0);
    } else if (!block) {
        if (resize->old)
            note_if_sample(resize->old);
        if (request->stack)
            request_write(request, EXP_HEAP_REALLOC, NULL, resize->old, EXP_FLAG_FAILED);
    } else if (!request->stack) {
        write_release(resize, EXP_FLAG_RELEASE_ONLY);
    } else if (resize->release_time && block != resize->old) {
        write_release(resize, EXP_FLAG_PAIRED);
        request_write(request, EXP_HEAP_REALLOC, block, NULL,
                      EXP_FLAG_PAIRED | note_if_sample(block));
    } else {
        request_write(request, EXP_HEAP_REALLOC, block, resize->old, note_if_sample(block));
    }
}

void resize_end(const struct resize *resize, void *block, bool released)
{
    if (unlikely(resize->old_room) && block)
        clearing_wipe(block, resize->request.size, MIN(resize->old_room, resize->request.size));
    if (resize->request.lane) {
        write_resize(resize, block, released);
        if (resize->release_time)
            record_settle(resize->request.lane);
    }
    request_finish(&resize->request);
}
