/* Preloaded, it refuses `collect` its Nth allocation, and with FAIL_ALL=1 all later ones too.
 * FAIL_AT is N. It makes the file `refused` when it does so. Other programs are left alone. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);

static long first, calls;
static bool fails_all;

__attribute__((constructor)) static void configure(void)
{
    const char *at = getenv("FAIL_AT");
    if (at && strcmp(program_invocation_short_name, "collect") == 0)
        first = strtol(at, NULL, 10);
    fails_all = getenv("FAIL_ALL");
}

static bool refuses(void)
{
    long call = __atomic_add_fetch(&calls, first != 0, __ATOMIC_RELAXED);
    if (!first || (fails_all ? call < first : call != first))
        return false;
    mknod("refused", S_IFREG | 0600, 0);
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return refuses() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return refuses() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
    return refuses() ? NULL : __libc_realloc(block, size);
}
