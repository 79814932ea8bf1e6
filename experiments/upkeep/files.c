#include "experiments/upkeep/files.h"

#include "experiments/control.h"
#include "experiments/layout.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A job holds ranks, which hold descendants. */
#define MAX_NESTING 2

int exp_open_regular(int directory, const char *name, int flags)
{
    struct stat status;
    /* Merely opening a device can have effects, so look before as well as after. */
    if (!(flags & O_EXCL) && fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        !S_ISREG(status.st_mode)) {
        errno = S_ISLNK(status.st_mode) ? ELOOP : EINVAL;
        return -1;
    }
    int file =
        openat(directory, name, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY, 0666);
    if (file >= 0 && (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))) {
        close(file);
        errno = EINVAL;
        return -1;
    }
    return file;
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

bool exp_has_writer(int file)
{
    struct flock lock = {.l_type = F_WRLCK};
    if (fcntl(file, F_OFD_GETLK, &lock) == 0)
        return lock.l_type != F_UNLCK;
    struct exp_control control;
    return exp_read_whole(file, &control, sizeof control, 0) &&
           control.magic == EXP_CONTROL_MAGIC && (pid_t)control.pid > 0 &&
           (kill((pid_t)control.pid, 0) == 0 || errno == EPERM);
}

static bool file_is_locked(int directory, const char *name)
{
    int file = exp_open_regular(directory, name, O_RDONLY);
    bool locked = file >= 0 && exp_has_writer(file);
    exp_close_file(file);
    return locked;
}

bool exp_is_locked(int directory)
{
    return file_is_locked(directory, EXP_TREE_FILE) || file_is_locked(directory, EXP_CONTROL_FILE);
}

struct writer_search {
    int nesting;
    bool found;
};

static bool search_member(int directory, const char *name, void *context);

static void search_directory(int directory, struct writer_search *search)
{
    search->found = exp_is_locked(directory);
    if (!search->found && search->nesting < MAX_NESTING) {
        search->nesting++;
        exp_each_entry(directory, search_member, search);
        search->nesting--;
    }
}

static bool search_member(int directory, const char *name, void *context)
{
    struct writer_search *search = context;
    int member = exp_is_member_name(name) ? exp_open_directory(directory, name) : -1;
    if (member >= 0)
        search_directory(member, search);
    exp_close_file(member);
    return !search->found;
}

bool exp_is_being_recorded(int directory)
{
    struct writer_search search = {0, false};
    search_directory(directory, &search);
    return search.found;
}
