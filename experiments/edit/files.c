#include "experiments/edit/files.h"

#include "experiments/format/layout.h"
#include "experiments/write/planted.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int refuse(int file, int error)
{
    close(file);
    errno = error;
    return -1;
}

/* What root adds to a user's folder is that user's, so that it is not taken for planted later. */
static int create(int directory, const struct stat *folder, const char *name, int flags)
{
    int file = openat(directory, name, flags | O_EXCL | O_CLOEXEC, 0666);
    if (file >= 0 && geteuid() == 0 && folder->st_uid != 0 &&
        fchown(file, folder->st_uid, folder->st_gid) != 0)
        errno = 0; /* Such a file system has one owner for all. */
    return file;
}

int exp_open_regular(int directory, const char *name, int flags)
{
    struct stat folder = {0}, status;
    bool writes = (flags & O_ACCMODE) != O_RDONLY;
    if (writes && fstatat(directory, "", &folder, AT_EMPTY_PATH) != 0)
        return -1;
    if (flags & O_CREAT) {
        int file = create(directory, &folder, name, flags);
        if (file >= 0 || errno != EEXIST || (flags & O_EXCL))
            return file;
    }
    /* Merely opening a device can have effects, so look before as well as after. */
    if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && !S_ISREG(status.st_mode)) {
        errno = S_ISLNK(status.st_mode) ? ELOOP : EINVAL;
        return -1;
    }
    int file =
        openat(directory, name,
               (flags & ~(O_CREAT | O_TRUNC)) | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return -1;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return refuse(file, EINVAL);
    if (writes && exp_may_be_planted(&folder, &status))
        return refuse(file, EPERM);
    return (flags & O_TRUNC) && ftruncate(file, 0) != 0 ? refuse(file, errno) : file;
}

int exp_open_directory(int directory, const char *name)
{
    return openat(directory, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW);
}

struct exp_descriptor_path exp_descriptor_path(int file)
{
    struct exp_descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", file);
    return path;
}

bool exp_write_at(int file, const void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t step =
            pwrite(file, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (step < 0 && errno != EINTR)
            return false;
        done += step > 0 ? (size_t)step : 0;
    }
    return true;
}

bool exp_read_whole(int file, void *bytes, size_t size, uint64_t offset)
{
    errno = ENODATA;
    return exp_read_at(file, bytes, size, offset) == size;
}

bool exp_append(int file, const struct iovec *parts, int count, uint64_t *end)
{
    ssize_t written = pwritev(file, parts, count, (off_t)*end);
    size_t done = written > 0 ? (size_t)written : 0;
    uint64_t offset = *end;
    /* The rest of a short write either succeeds or gives the cause. */
    for (const struct iovec *part = parts; part < parts + count; offset += part++->iov_len) {
        size_t skipped = done < part->iov_len ? done : part->iov_len;
        done -= skipped;
        if (!exp_write_at(file, (const char *)part->iov_base + skipped, part->iov_len - skipped,
                          offset + skipped)) {
            int error = errno;
            if (ftruncate(file, (off_t)*end) == 0)
                errno = error;
            return false;
        }
    }
    *end = offset;
    return true;
}

bool exp_each_entry(int directory, bool (*visit)(int directory, const char *name, void *context),
                    void *context)
{
    int copy = exp_open_directory(directory, ".");
    DIR *listing = copy < 0 ? NULL : fdopendir(copy);
    if (!listing) {
        exp_close_file(copy);
        return false;
    }
    bool complete = true;
    for (struct dirent *entry; complete && (entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            complete = visit(directory, entry->d_name, context);
    int saved_errno = errno;
    closedir(listing);
    errno = saved_errno;
    return complete;
}

bool exp_is_member_name(const char *name)
{
    size_t length = strlen(name), suffix = strlen(EXP_SUFFIX);
    return (name[0] == '_' || strncmp(name, EXP_RANK_PREFIX, strlen(EXP_RANK_PREFIX)) == 0) &&
           length > suffix && strcmp(name + length - suffix, EXP_SUFFIX) == 0;
}
