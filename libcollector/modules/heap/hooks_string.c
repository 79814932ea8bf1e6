/* The functions that return a new string, which some allocators replace. */
#include "libcollector/bind/symbols.h"
#include "libcollector/modules/heap/blocks.h"

/* An allocator's own may accept NULL. The compiler must not believe libc's declaration. */
static size_t length_of(const char *text, size_t limit)
{
    __asm__("" : "+r"(text));
    return text ? strnlen(text, limit) : 0;
}

static char *copy_of(const char *text, size_t length)
{
    char *copy = real_calls.malloc(length + 1);
    if (copy)
        *(char *)mempcpy(copy, text, length) = '\0';
    return copy;
}

HEAPLEDGER_EXPORT char *strdup(const char *text)
{
    real_ensure();
    if (real_calls.route.strdup == ROUTE_THROUGH)
        return real_calls.strdup(text);
    size_t length = length_of(text, SIZE_MAX / 2);
    RETURN_ALLOCATED(EXP_ENTRY_STRDUP, length + 1,
                     real_calls.route.strdup == ROUTE_OWN ? real_calls.strdup(text)
                                                          : copy_of(text, length));
}

HEAPLEDGER_EXPORT char *strndup(const char *text, size_t limit)
{
    real_ensure();
    if (real_calls.route.strndup == ROUTE_THROUGH)
        return real_calls.strndup(text, limit);
    size_t length = length_of(text, limit);
    RETURN_ALLOCATED(EXP_ENTRY_STRNDUP, length + 1,
                     real_calls.route.strndup == ROUTE_OWN ? real_calls.strndup(text, limit)
                                                           : copy_of(text, length));
}

/* libc's own allocates through the other hooks. The size is known only after the call. */
ALWAYS_INLINE char *resolve_path(const void *frame, const char *path, char *buffer)
{
    if (buffer || real_calls.route.realpath != ROUTE_OWN)
        return real_calls.realpath(path, buffer);
    struct heapledger_lane *lane = record_enter(frame, HEAPLEDGER_SKIP_NESTED);
    char *resolved = real_calls.realpath(path, NULL);
    if (lane)
        record_leave(lane);
    if (lane && resolved)
        blocks_record_allocated(frame, EXP_ENTRY_REALPATH, strlen(resolved) + 1, resolved);
    KEEP_FRAME();
    return resolved;
}

static char *hook_realpath(const char *restrict path, char *restrict buffer)
{
    real_ensure();
    return resolve_path(HOOK_FRAME, path, buffer);
}
EXPORT_VERSION(hook_realpath, "realpath@@" ARCH_GLIBC_REALPATH);

/* libc's old one refuses to allocate; an allocator's replacement serves both versions. */
static char *hook_old_realpath(const char *restrict path, char *restrict buffer)
{
    real_ensure();
    return real_calls.old_realpath == real_calls.realpath ? resolve_path(HOOK_FRAME, path, buffer)
                                                          : real_calls.old_realpath(path, buffer);
}
EXPORT_VERSION(hook_old_realpath, "realpath@" ARCH_GLIBC_FIRST);
