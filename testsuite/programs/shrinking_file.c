/* Preloaded, it empties the file SHRINK just after the SHRINK_AT'th pread or mmap of it. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void count_use(int file)
{
    static long uses;
    const char *path = file >= 0 ? getenv("SHRINK") : NULL, *at = path ? getenv("SHRINK_AT") : NULL;
    struct stat used, wanted;
    if (at && fstat(file, &used) == 0 && stat(path, &wanted) == 0 && used.st_ino == wanted.st_ino &&
        ++uses == strtol(at, NULL, 10) && truncate(path, 0) != 0)
        abort();
}

ssize_t pread(int file, void *bytes, size_t size, off_t offset)
{
    long result = syscall(SYS_pread64, file, bytes, size, offset);
    count_use(file);
    return result;
}

void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset)
{
    long result = syscall(SYS_mmap, address, size, protection, flags, file, offset);
    count_use(file);
    return (void *)result;
}
