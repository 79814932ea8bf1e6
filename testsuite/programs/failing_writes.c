/* Preloaded, it lets calls that change files go wrong.
 *   KILL_AT=N       the Nth such call does half of its writing, or nothing, and then SIGKILL comes
 *   DISK_FULL_AT=N  from the Nth on, calls that need space do half of their writing, or fail */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static long calls;

static bool has_reached(const char *variable)
{
    const char *value = getenv(variable);
    return value && calls >= strtol(value, NULL, 10);
}

static void count_call(void)
{
    calls++;
    if (has_reached("KILL_AT"))
        kill(getpid(), SIGKILL);
}

ssize_t pwrite(int file, const void *bytes, size_t size, off_t offset)
{
    calls++;
    if (!has_reached("KILL_AT") && !has_reached("DISK_FULL_AT"))
        return syscall(SYS_pwrite64, file, bytes, size, offset);
    long written = size >= 64 ? syscall(SYS_pwrite64, file, bytes, size / 2, offset) : -1;
    if (has_reached("KILL_AT"))
        kill(getpid(), SIGKILL);
    errno = ENOSPC;
    return written;
}

/* A short write is allowed, and the caller then goes on with pwrite. */
ssize_t pwritev(int file, const struct iovec *parts, int count, off_t offset)
{
    return count ? pwrite(file, parts->iov_base, parts->iov_len, offset) : 0;
}

int ftruncate(int file, off_t length)
{
    count_call();
    return (int)syscall(SYS_ftruncate, file, length);
}

int fallocate(int file, int mode, off_t offset, off_t length)
{
    count_call();
    return (int)syscall(SYS_fallocate, file, mode, offset, length);
}

int fdatasync(int file)
{
    (void)file;
    count_call();
    return 0;
}

int unlinkat(int directory, const char *name, int flags)
{
    count_call();
    return (int)syscall(SYS_unlinkat, directory, name, flags);
}

int renameat(int from, const char *old_name, int to, const char *new_name)
{
    count_call();
    return (int)syscall(SYS_renameat, from, old_name, to, new_name);
}
