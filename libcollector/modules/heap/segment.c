#include "libcollector/modules/heap/segment.h"

#include "experiments/write/syscall.h"

void *segment_end;
static uintptr_t base, recorded_size;

void segment_start(void)
{
    segment_end = __curbrk;
    base = (uintptr_t)EXP_SYSCALL(brk, 0);
    recorded_size = 0;
}

static void write_change(struct heapledger_lane *lane, uint64_t stack, uintptr_t end)
{
    uintptr_t size = end > base ? end - base : 0;
    uint32_t flags = record_flags(EXP_KIND_CARRIER, EXP_ENTRY_BRK);
    if (size && size != recorded_size)
        record_write(lane, (Heap_packet){.time = record_stamp(lane),
                                         .stack = stack,
                                         .size = size,
                                         .address = base,
                                         .old_address = recorded_size ? base : 0,
                                         .type = recorded_size ? EXP_HEAP_REALLOC : EXP_HEAP_ALLOC,
                                         .flags = flags});
    if (!size && recorded_size)
        record_write_release(lane, record_stamp(lane), (const void *)base, flags);
    recorded_size = size;
    base = size ? base : end;
}

void segment_record(const void *frame)
{
    struct heapledger_lane *lane = record_enter(frame, HEAPLEDGER_SKIP_NESTED);
    if (!lane)
        return;
    uint64_t stack = record_stack(lane, frame, EXP_ENTRY_BRK);
    uint64_t mask = recorder.host->lock();
    void *end = __atomic_load_n(&__curbrk, __ATOMIC_RELAXED);
    __atomic_store_n(&segment_end, end, __ATOMIC_RELAXED);
    if (end)
        write_change(lane, stack, (uintptr_t)end);
    recorder.host->unlock(mask);
    record_leave(lane);
}
