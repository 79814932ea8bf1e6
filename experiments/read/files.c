#include "experiments/read/files.h"

#include "experiments/base/memory.h"
#include "experiments/format/packet.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Such files pass for regular ones, but reading may block, never end or take data away. */
static bool is_kernel_file(const char *path, const struct stat *status)
{
    struct statfs system;
    return status->st_blocks == 0 && statfs(path, &system) == 0 &&
           (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
            system.f_type == DEBUGFS_MAGIC || system.f_type == TRACEFS_MAGIC);
}

int exp_open_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return -1;
    if (!S_ISREG(status.st_mode) || is_kernel_file(path, &status)) {
        errno = EINVAL;
        return -1;
    }
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

int exp_open_in(const char *directory, const char *name)
{
    char *path = mem_format("%s/%s", directory, name);
    int file = exp_open_file(path);
    int saved_errno = errno;
    free(path);
    errno = saved_errno;
    return file;
}

const char *exp_open_failure(void)
{
    return errno == EINVAL ? "not a regular file" : strerror(errno);
}

void exp_close_file(int file)
{
    if (file >= 0)
        close(file);
}

uint64_t exp_file_size(int file)
{
    struct stat status;
    return file >= 0 && fstat(file, &status) == 0 ? (uint64_t)status.st_size : 0;
}

size_t exp_read_at(int file, void *buffer, size_t size, uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        ssize_t count = pread(file, (char *)buffer + done, size - done, (off_t)(offset + done));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            break;
    }
    return done;
}

uint64_t exp_skip_holes(int file, uint64_t offset)
{
    off_t data = lseek(file, (off_t)offset, SEEK_DATA);
    if (data < 0)
        return errno == ENXIO ? MAX(offset, exp_file_size(file)) : offset;
    return MAX(offset, (uint64_t)data / EXP_BLOCK_SIZE * EXP_BLOCK_SIZE);
}
