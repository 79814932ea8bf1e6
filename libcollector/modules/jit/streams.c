#include "libcollector/modules/jit/streams.h"

#include "experiments/write/syscall.h"
#include "libcollector/include/perf_lines.h"

#include <dlfcn.h>
#include <heapledger/heapledger.h>
#include <heapledger/module.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

/* The core defines it. */
#pragma weak collector_func_load

typedef FILE *opener(const char *path, const char *mode);

static char map_path[PERF_MAP_PATH_SIZE];
static void (*code_listener)(void);

void streams_divert_map(void (*on_code)(void))
{
    code_listener = on_code;
    perf_map_spell_path(map_path, (uint64_t)EXP_SYSCALL(getpid));
}

static void name_code(uintptr_t address, size_t size, const char *name)
{
    collector_func_load(name, NULL, NULL, (void *)address, size < INT_MAX ? (int)size : INT_MAX, 0,
                        NULL);
}

/* The stream's lock is held. */
static ssize_t take_text(void *cookie, const char *bytes, size_t count)
{
    static struct perf_lines lines;
    (void)cookie;
    perf_lines_feed(&lines, bytes, count, name_code);
    if (code_listener)
        code_listener();
    return (ssize_t)count;
}

static ssize_t drop_text(void *cookie, const char *bytes, size_t count)
{
    (void)cookie;
    (void)bytes;
    return (ssize_t)count;
}

/* V8 refuses a stream whose descriptor is not that of a regular file, so all share an empty one. */
static FILE *open_stream(cookie_write_function_t *write)
{
    static long file = -1;
    if (file < 0)
        file = EXP_SYSCALL(memfd_create, "perf map", MFD_CLOEXEC);
    if (file < 0)
        file = EXP_SYSCALL(openat, AT_FDCWD, "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write});
    if (stream && file >= 0)
        stream->_fileno = (int)file;
    if (stream)
        setvbuf(stream, NULL, _IONBF, 0);
    return stream;
}

static inline FILE *open_by(opener **next, const char *name, const char *path, const char *mode)
{
    if (*map_path && path && *mode == 'w' && strcmp(path, map_path) == 0)
        return open_stream(take_text);
    if (path && strcmp(path, STREAMS_NOWHERE) == 0)
        return open_stream(drop_text);
    if (!__atomic_load_n(next, __ATOMIC_RELAXED))
        __atomic_store_n(next, (opener *)dlsym(RTLD_NEXT, name), __ATOMIC_RELAXED);
    return (*next)(path, mode);
}

static opener *next_plain, *next_large;

HEAPLEDGER_EXPORT FILE *fopen(const char *path, const char *mode)
{
    return open_by(&next_plain, "fopen", path, mode);
}

HEAPLEDGER_EXPORT FILE *fopen64(const char *path, const char *mode)
{
    return open_by(&next_large, "fopen64", path, mode);
}

/* Later, a lookup would wipe out the error that the program may be about to get from dlerror. */
__attribute__((constructor)) static void find_openers(void)
{
    next_plain = (opener *)dlsym(RTLD_NEXT, "fopen");
    next_large = (opener *)dlsym(RTLD_NEXT, "fopen64");
}
