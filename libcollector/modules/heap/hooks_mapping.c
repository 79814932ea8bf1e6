/* Memory from the kernel: mappings, System V segments and the break. An allocator's own calls of
 * these are recorded too. */
#include "libcollector/modules/heap/hooks_mapping.h"

#include "experiments/write/syscall.h"
#include "libcollector/bind/symbols.h"
#include "libcollector/modules/heap/real.h"
#include "libcollector/modules/heap/record.h"
#include "libcollector/modules/heap/segment.h"

#include ARCH_HEADER(registers.h)

#include <stdarg.h>

/* Open MPI and UCX watch mappings by overwriting the function that dlsym finds. That must be
 * libc's: ours would never run again, and they would miss what free() unmaps. So the hooks have a
 * hidden version, which calls bind to and dlsym passes over. */
#define EXPORT_AS(name, hook) EXPORT_VERSION(hook, #name "@" ARCH_GLIBC_FIRST)

struct mapping_call {
    struct heapledger_lane *lane; /* NULL if nothing is to be recorded */
    uint32_t flags;
    uint64_t stack; /* 0 if a new mapping is not to be recorded */
    uint64_t release_time;
};

enum effect { ACQUIRES = 1, RELEASES = 2 };

static struct mapping_call begin(const void *frame, enum exp_entry entry, unsigned effects)
{
    struct mapping_call call = {.flags = record_flags(EXP_KIND_MMAP, entry)};
    real_ensure();
    /* Only a patched entry sees libc's own, for its heaps and stacks, which readings tell apart. */
    if (symbols_came_late() && real_is_libc(((const struct hook_frame *)frame)->return_address))
        return call;
    /* gprofng's collector reports mappings itself, and makes its own through these symbols. */
    if (!&__collector_extension || !(call.lane = record_enter(frame, HEAPLEDGER_RECORD_NESTED)))
        return call;
    if ((effects & ACQUIRES) && !call.lane->paused)
        call.stack = record_stack(call.lane, frame, entry);
    if (effects & RELEASES)
        call.release_time = record_stamp_ahead(call.lane);
    /* Whoever has wrapped or patched the real function may allocate. */
    call.lane->admits_nested = true;
    return call;
}

static void write_release(const struct mapping_call *call, const void *start, size_t size,
                          uint32_t flags)
{
    if (call->release_time)
        record_write(call->lane, (Heap_packet){.time = call->release_time,
                                               .stack = recorder.no_stack,
                                               .size = exp_page_ceiling(size),
                                               .address = (uintptr_t)start,
                                               .type = EXP_HEAP_UNMAP,
                                               .flags = call->flags | flags});
}

static void write_mapping(const struct mapping_call *call, const void *start, size_t size,
                          uint32_t flags)
{
    bool failed = start == MAP_FAILED;
    if (call->stack)
        record_write(call->lane,
                     (Heap_packet){.time = record_stamp(call->lane),
                                   .stack = call->stack,
                                   .size = failed ? size : exp_page_ceiling(size),
                                   .address = failed ? 0 : (uintptr_t)start,
                                   .type = EXP_HEAP_MAP,
                                   .flags = call->flags | flags | (failed ? EXP_FLAG_FAILED : 0)});
}

static void end(const struct mapping_call *call)
{
    if (!call->lane)
        return;
    if (call->release_time)
        record_settle(call->lane);
    call->lane->admits_nested = false;
    record_leave(call->lane);
}

/* glibc's malloc goes round these hooks. Any other is known by its code, or by the hook that has
 * called it. `lane` may be NULL. */
static bool is_allocators_call(const void *caller, const struct heapledger_lane *lane)
{
    return real_is_allocator((uintptr_t)caller) ||
           ((!real_calls.is_libcs_malloc || real_calls.has_further_allocator) && lane &&
            lane != lane->home && (!lane->home->admits_nested || recorder_thread.wrapped_size));
}

static void note_owner(const void *start, size_t size, enum heapledger_owner owner)
{
    if (&__collector_extension && start != MAP_FAILED)
        __collector_extension.note_owner(start, size, owner);
}

static void note_mapped(const struct mapping_call *call, const void *caller, const void *start,
                        size_t size)
{
    note_owner(start, size,
               is_allocators_call(caller, call->lane) ? HEAPLEDGER_ALLOCATORS
                                                      : HEAPLEDGER_PROGRAMS);
}

static void *hook_mmap(void *hint, size_t size, int protection, int flags, int file, off_t offset)
{
    struct mapping_call call =
        begin(HOOK_FRAME, EXP_ENTRY_MMAP, flags & MAP_FIXED ? ACQUIRES | RELEASES : ACQUIRES);
    void *start = real_calls.mmap(hint, size, protection, flags, file, offset);
    note_mapped(&call, __builtin_return_address(0), start, size);
    if (!call.stack && start != MAP_FAILED)
        write_release(&call, start, size, EXP_FLAG_RELEASE_ONLY);
    write_mapping(&call, start, size, flags & MAP_ANONYMOUS ? 0 : EXP_FLAG_FILE_BACKED);
    end(&call);
    return start;
}

static int hook_munmap(void *start, size_t size)
{
    struct mapping_call call = begin(HOOK_FRAME, EXP_ENTRY_MUNMAP, RELEASES);
    note_owner(start, size, HEAPLEDGER_PROGRAMS);
    int result = real_calls.munmap(start, size);
    write_release(&call, start, size, result == 0 ? 0 : EXP_FLAG_FAILED);
    end(&call);
    return result;
}

static void *hook_mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *target = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    bool releases = old_size && !(flags & MREMAP_DONTUNMAP);
    struct mapping_call call =
        begin(HOOK_FRAME, EXP_ENTRY_MREMAP, releases ? ACQUIRES | RELEASES : ACQUIRES);
    note_owner(old, old_size, HEAPLEDGER_PROGRAMS);
    void *start = real_calls.mremap(old, old_size, size, flags, target);
    bool has_failed = start == MAP_FAILED;
    note_mapped(&call, __builtin_return_address(0), has_failed ? old : start,
                has_failed ? old_size : size);
    bool is_pair = releases && !has_failed;
    if (is_pair)
        write_release(&call, old, old_size, call.stack ? EXP_FLAG_PAIRED : EXP_FLAG_RELEASE_ONLY);
    write_mapping(&call, start, size, is_pair ? EXP_FLAG_PAIRED : 0);
    end(&call);
    return start;
}

static void *hook_shmat(int id, const void *hint, int flags)
{
    struct mapping_call call = begin(HOOK_FRAME, EXP_ENTRY_SHMAT, ACQUIRES);
    void *start = real_calls.shmat(id, hint, flags);
    struct shmid_ds segment = {0};
    if (call.stack)
        EXP_SYSCALL(shmctl, id, IPC_STAT, &segment);
    write_mapping(&call, start, segment.shm_segsz, 0);
    end(&call);
    return start;
}

static int hook_shmdt(const void *start)
{
    struct mapping_call call = begin(HOOK_FRAME, EXP_ENTRY_SHMDT, RELEASES);
    int result = real_calls.shmdt(start);
    write_release(&call, start, 0, result == 0 ? 0 : EXP_FLAG_FAILED);
    end(&call);
    return result;
}

/* The collector must have seen the break before it first moves. */
static void before_moving_break(void)
{
    real_ensure();
    if (&__collector_extension)
        __collector_extension.start();
}

static void note_break(const void *frame, const char *previous, const char *present)
{
    if (previous >= present)
        return;
    struct mapping_call call = begin(frame, EXP_ENTRY_BRK, 0);
    if (!is_allocators_call((const void *)((const struct hook_frame *)frame)->return_address,
                            call.lane))
        note_owner(previous, (size_t)(present - previous), HEAPLEDGER_PROGRAMS_BREAK);
    end(&call);
}

static int hook_brk(void *address)
{
    before_moving_break();
    const char *previous = real_calls.sbrk(0);
    int result = real_calls.brk(address);
    if (result == 0)
        note_break(HOOK_FRAME, previous, address);
    segment_check(HOOK_FRAME);
    return result;
}

static void *hook_sbrk(intptr_t change)
{
    before_moving_break();
    char *previous = real_calls.sbrk(change);
    note_break(HOOK_FRAME, previous, previous + change);
    segment_check(HOOK_FRAME);
    return previous;
}

void *mapping_hook_for(enum exp_function function, void *original)
{
    switch (function) {
#define HOOK(name)                  \
    case EXP_FUNCTION_##name:       \
        real_calls.name = original; \
        return hook_##name;
        EXP_MAPPING_CALLS(HOOK)
#undef HOOK
    default:
        return NULL;
    }
}

EXPORT_AS(mmap, hook_mmap);
EXPORT_AS(mmap64, hook_mmap);
EXPORT_AS(munmap, hook_munmap);
EXPORT_AS(mremap, hook_mremap);
EXPORT_AS(shmat, hook_shmat);
EXPORT_AS(shmdt, hook_shmdt);
EXPORT_AS(brk, hook_brk);
EXPORT_AS(sbrk, hook_sbrk);
