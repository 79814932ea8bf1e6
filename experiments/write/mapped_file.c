#include "experiments/write/mapped_file.h"

#include "experiments/write/mapping.h"
#include "experiments/write/syscall.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

enum { LARGEST_GROWTH = 64 * 1024 };

int exp_folder_init(struct exp_folder *folder, const char *path, struct exp_tree *tree)
{
    size_t length = strlen(path);
    if (length + NAME_MAX + 2 > sizeof folder->path)
        return ENAMETOOLONG;
    memcpy(folder->path, path, length + 1);
    folder->length = length;
    folder->tree = tree;
    folder->user = EXP_SYSCALL(geteuid);
    struct stat status = {.st_mode = S_IRWXU};
    EXP_SYSCALL(newfstatat, AT_FDCWD, path, &status, 0);
    /* The group's bits of a sticky folder show what `collect` has granted to other users. */
    folder->file_mode = status.st_mode & (status.st_mode & S_ISVTX ? 0604 : 0666);
    return 0;
}

const char *exp_folder_file(struct exp_folder *folder, const char *name)
{
    size_t length = strnlen(name, NAME_MAX);
    char *end = folder->path + folder->length;
    *end++ = '/';
    memcpy(end, name, length);
    end[length] = '\0';
    return folder->path;
}

/* A folder that was made as an ordinary user can be filled with links by that user. They must not
 * be followed by a process that has since taken its privileges back. */
static bool is_safe_to_follow(struct exp_folder *folder)
{
    long user = folder->user > 0 ? EXP_SYSCALL(geteuid) : folder->user;
    if (user == folder->user || user < 0)
        return true;
    /* In a new user namespace, the same user has another number. */
    struct stat status = {0};
    folder->path[folder->length] = '\0';
    return EXP_SYSCALL(newfstatat, AT_FDCWD, folder->path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           status.st_uid == user;
}

long exp_folder_open(struct exp_folder *folder, const char *name, int flags)
{
    if (!is_safe_to_follow(folder))
        return -EACCES;
    long descriptor = EXP_SYSCALL(openat, AT_FDCWD, exp_folder_file(folder, name),
                                  O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags, folder->file_mode);
    if (descriptor >= 0 && (flags & O_EXCL))
        EXP_SYSCALL(fchmod, descriptor, folder->file_mode);
    return descriptor;
}

bool exp_file_length_allowed(uint64_t length)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    EXP_SYSCALL(getrlimit, RLIMIT_FSIZE, &limit);
    return length <= limit.rlim_cur;
}

/* Before Linux 5.14: the kernel adds 0 to a word of each page, and reports a fault as EFAULT. */
static long touch_pages(char *start, size_t size)
{
    for (char *page = start; page < start + size; page += EXP_PAGE_SIZE) {
        long result = EXP_SYSCALL(futex, page, FUTEX_WAKE_OP_PRIVATE, 0, 0, page,
                                  FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0));
        if (result < 0)
            return result;
    }
    return 0;
}

int exp_reserve_pages(void *start, size_t size)
{
    long result;
    do
        result = EXP_SYSCALL(madvise, start, size, MADV_POPULATE_WRITE);
    while (result == -EINTR);
    if (result == -EINVAL)
        result = touch_pages(start, size);
    return result == -EFAULT ? ENOSPC : exp_syscall_error(result);
}

static long map_by_path(struct exp_file *file, int open_flags, void *at, size_t size,
                        uint64_t offset)
{
    long descriptor = exp_folder_open(file->folder, file->name, open_flags);
    if (descriptor < 0)
        return descriptor;
    long window = exp_map_file(at, size, descriptor, offset);
    EXP_SYSCALL(close, descriptor);
    return window;
}

int exp_file_create(struct exp_file *file, struct exp_folder *folder, const char *name,
                    uint64_t *used)
{
    *file = (struct exp_file){.folder = folder, .name = name, .used = used};
    long window = map_by_path(file, O_CREAT | O_EXCL, NULL, EXP_WINDOW_SIZE, 0);
    if (exp_syscall_error(window))
        return exp_syscall_error(window);
    file->window = (char *)window;
    return 0;
}

void exp_file_close(struct exp_file *file)
{
    if (file->window)
        EXP_SYSCALL(munmap, file->window, EXP_WINDOW_SIZE);
    file->window = NULL;
}

int exp_file_lengthen(struct exp_file *file, uint64_t length)
{
    if (length <= file->length)
        return 0;
    if (!exp_file_length_allowed(length))
        return EFBIG;
    if (!is_safe_to_follow(file->folder))
        return EACCES;
    long result = EXP_SYSCALL(truncate, exp_folder_file(file->folder, file->name), length);
    if (result == 0)
        file->length = length;
    return exp_syscall_error(result);
}

/* Slower than remap_file_pages, whose result would be locked. The file's own window goes ahead. */
static long slide_unlocked(struct exp_file *file, void *window, size_t size, uint64_t offset)
{
    uint64_t distance = offset - file->window_offset;
    long bridge = exp_map_again(NULL, distance + EXP_WINDOW_SIZE, file->window);
    if (exp_syscall_error(bridge))
        return bridge;
    long result = exp_map_again(file->window, EXP_WINDOW_SIZE, (char *)bridge + distance);
    EXP_SYSCALL(munmap, bridge, distance + EXP_WINDOW_SIZE);
    if (exp_syscall_error(result))
        return result;
    file->window_offset = offset;
    return window == file->window ? result : exp_map_again(window, size, file->window);
}

static int slide(struct exp_file *file, void *window, size_t size, uint64_t offset)
{
    long result = exp_new_mappings_are_locked() ? slide_unlocked(file, window, size, offset)
                                                : EXP_SYSCALL(remap_file_pages, window, size, 0,
                                                              offset / EXP_PAGE_SIZE, MAP_NONBLOCK);
    /* Sandboxes and emulators may lack the call. */
    if (result < 0)
        result = map_by_path(file, 0, window, size, offset);
    return exp_syscall_error(result);
}

static int charge(struct exp_tree *tree, uint64_t size)
{
    if (!tree)
        return 0;
    uint64_t used = __atomic_add_fetch(&tree->size_used, size, __ATOMIC_RELAXED);
    return tree->size_limit && used > tree->size_limit ? EXP_OVER_SIZE_LIMIT : 0;
}

/* Pages that are written cost a third of those that are faulted in, since the kernel takes them in
 * large pieces. That needs a descriptor, which another thread could close and open anew. */
static void append_zeros(struct exp_file *file, uint64_t size)
{
    static char zeros[EXP_WINDOW_SIZE];
    if (!__libc_single_threaded || size < LARGEST_GROWTH || size > sizeof zeros ||
        file->length != file->reserved || !exp_file_length_allowed(file->length + size))
        return;
    long descriptor = exp_folder_open(file->folder, file->name, O_APPEND);
    if (descriptor < 0)
        return;
    if (EXP_SYSCALL(write, descriptor, zeros, size) == (long)size)
        file->length += size;
    EXP_SYSCALL(close, descriptor);
}

static int grow(struct exp_file *file, uint64_t size)
{
    int error = charge(file->folder->tree, size);
    if (error)
        return error;
    append_zeros(file, size);
    return exp_file_lengthen(file, file->reserved + size);
}

static int reserve_up_to(struct exp_file *file, uint64_t end)
{
    uint64_t step = file->reserved / 4 < LARGEST_GROWTH ? file->reserved / 4 : LARGEST_GROWTH;
    uint64_t reserved = exp_page_ceiling(end > file->reserved + step ? end : file->reserved + step);
    int error = grow(file, reserved - file->reserved);
    if (error)
        return error;
    if (reserved > file->window_offset + EXP_WINDOW_SIZE) {
        uint64_t offset = exp_page_floor(*file->used);
        if ((error = slide(file, file->window, EXP_WINDOW_SIZE, offset)))
            return error;
        file->window_offset = offset;
    }
    error = exp_reserve_pages(file->window + (file->reserved - file->window_offset),
                              reserved - file->reserved);
    if (!error)
        file->reserved = reserved;
    return error;
}

int exp_file_claim(struct exp_file *file, size_t size, char **room)
{
    if (size > EXP_APPEND_MAX_SIZE)
        return E2BIG;
    uint64_t end = *file->used + size;
    int error = end > file->reserved ? reserve_up_to(file, end) : 0;
    *room = file->window + (*file->used - file->window_offset);
    return error;
}

void exp_file_commit(struct exp_file *file, size_t size)
{
    __atomic_store_n(file->used, *file->used + size, __ATOMIC_RELEASE);
}

int exp_file_append(struct exp_file *file, const void *data, size_t size, size_t head_size)
{
    if (size < head_size)
        return size ? EINVAL : 0;
    char *room;
    int error = exp_file_claim(file, size, &room);
    if (error)
        return error;
    memcpy(room + head_size, (const char *)data + head_size, size - head_size);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    if (head_size == sizeof(uint32_t))
        memcpy(room, data, sizeof(uint32_t));
    else
        *room = *(const char *)data;
    exp_file_commit(file, size);
    return 0;
}

static long open_window(struct exp_file *file, size_t size)
{
    long copy = exp_map_again(NULL, size, file->window);
    if (!exp_syscall_error(copy))
        return copy;
    /* Callers can do with less address space, so a path out of reach must not hide that. */
    long by_path = map_by_path(file, 0, NULL, size, 0);
    return exp_syscall_error(by_path) && copy == -ENOMEM ? copy : by_path;
}

int exp_file_show_end(struct exp_file *file, void **window, size_t size)
{
    long start = *window ? (long)*window : open_window(file, size);
    if (exp_syscall_error(start))
        return exp_syscall_error(start);
    int error = slide(file, (void *)start, size, file->reserved);
    if (!error)
        *window = (void *)start;
    else if (!*window)
        EXP_SYSCALL(munmap, start, size);
    return error;
}

int exp_file_add_region(struct exp_file *file, size_t size, void *place)
{
    int error = grow(file, size);
    if (error || (error = exp_reserve_pages(place, size)))
        return error;
    file->reserved += size;
    return 0;
}
