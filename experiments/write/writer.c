#include "experiments/write/writer.h"

#include "experiments/format/layout.h"
#include "experiments/write/author.h"
#include "experiments/write/mapping.h"
#include "experiments/write/planted.h"
#include "experiments/write/syscall.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void *exp_map_existing(const char *path, size_t size)
{
    long descriptor = EXP_SYSCALL(openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (descriptor < 0)
        return NULL;
    long length = EXP_SYSCALL(lseek, descriptor, 0, SEEK_END);
    long start = length > 0 && (size_t)length >= size
                     ? exp_map_file(NULL, size ? size : (size_t)length, descriptor, 0)
                     : -EINVAL;
    EXP_SYSCALL(close, descriptor);
    return exp_syscall_error(start) ? NULL : (void *)start;
}

static int map_control(struct exp_writer *writer, long descriptor, struct exp_author author)
{
    /* The lock belongs to the open file, which the mapping keeps open. */
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    EXP_SYSCALL(fcntl, descriptor, F_OFD_SETLK, &lock);
    long result = EXP_SYSCALL(ftruncate, descriptor, EXP_STATE_FILE_SIZE);
    if (result == 0)
        result = exp_map_file(NULL, EXP_PAGE_SIZE, descriptor, 0);
    if (exp_syscall_error(result))
        return exp_syscall_error(result);
    /* A child must not hold its parent's lock. */
    EXP_SYSCALL(madvise, result, EXP_PAGE_SIZE, MADV_DONTFORK);
    int error = exp_reserve_pages((void *)result, EXP_PAGE_SIZE);
    if (error) {
        EXP_SYSCALL(munmap, result, EXP_PAGE_SIZE);
        return error;
    }
    writer->control = (struct exp_control *)result;
    author.address = (uint64_t)result;
    exp_author_set_file(&author, descriptor);
    *exp_control_author(writer->control) = author;
    return 0;
}

/* On overlayfs a mapping holds the underlying file instead, so the lock went with the descriptor.
 */
static bool is_still_locked(const char *path)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    long descriptor = EXP_SYSCALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (descriptor < 0)
        return false;
    bool is_known = EXP_SYSCALL(fcntl, descriptor, F_OFD_GETLK, &lock) == 0;
    EXP_SYSCALL(close, descriptor);
    return is_known && lock.l_type != F_UNLCK;
}

static int create_control(struct exp_writer *writer, struct exp_author author)
{
    if (!exp_file_length_allowed(EXP_STATE_FILE_SIZE))
        return EFBIG;
    long descriptor = exp_folder_open(&writer->folder, EXP_CONTROL_FILE, O_CREAT | O_EXCL);
    if (descriptor < 0)
        return exp_syscall_error(descriptor);
    int error = map_control(writer, descriptor, author);
    EXP_SYSCALL(close, descriptor);
    if (!error)
        exp_control_author(writer->control)->keeps_lock =
            is_still_locked(exp_folder_file(&writer->folder, EXP_CONTROL_FILE));
    return error;
}

static int create_files(struct exp_writer *writer)
{
    struct exp_control *control = writer->control;
    struct exp_folder *folder = &writer->folder;
    int error;
    if ((error = exp_file_create(&writer->log, folder, EXP_LOG_FILE, &control->log_size)) ||
        (error = exp_file_create(&writer->map, folder, EXP_MAP_FILE, &control->map_size)) ||
        (error = exp_file_create(&writer->heap, folder, EXP_HEAP_FILE, &control->heap_size)) ||
        (error = exp_file_create(&writer->frames, folder, EXP_FRAME_FILE, &control->frame_size)))
        return error;
    struct exp_frame_packet no_stack = {sizeof no_stack, EXP_PACKET_FRAME, sizeof no_stack,
                                        EXP_STACK_NONE};
    writer->last_stack = EXP_STACK_NONE;
    return exp_file_append(&writer->frames, &no_stack, sizeof no_stack, sizeof(uint32_t));
}

int exp_writer_open(struct exp_writer *writer, const char *directory, struct exp_tree *tree,
                    struct exp_author author)
{
    memset(writer, 0, sizeof *writer);
    int error = exp_folder_init(&writer->folder, directory, tree);
    if (error || (error = create_control(writer, author)) || (error = create_files(writer))) {
        exp_writer_close(writer);
        return error;
    }
    __atomic_store_n(&writer->control->magic, EXP_CONTROL_MAGIC, __ATOMIC_RELEASE);
    return 0;
}

void exp_writer_close(struct exp_writer *writer)
{
    exp_file_close(&writer->log);
    exp_file_close(&writer->map);
    exp_file_close(&writer->frames);
    exp_file_close(&writer->heap);
    if (writer->control) {
        __atomic_store_n(&exp_control_author(writer->control)->is_gone, true, __ATOMIC_RELEASE);
        EXP_SYSCALL(munmap, writer->control, EXP_PAGE_SIZE);
    }
    writer->control = NULL;
}

void exp_writer_disown(struct exp_writer *writer)
{
    struct exp_file *files[] = {&writer->log, &writer->map, &writer->frames, &writer->heap};
    for (size_t i = 0; i < sizeof files / sizeof(struct exp_file *); i++)
        if (files[i]->window)
            exp_map_private(files[i]->window, EXP_WINDOW_SIZE);
    if (writer->control) {
        __atomic_store_n(&exp_control_author(writer->control)->is_gone, true, __ATOMIC_RELEASE);
        exp_map_private(writer->control, EXP_PAGE_SIZE);
    }
}

static int shorten(struct exp_folder *folder, const struct stat *of_folder, const char *name,
                   uint64_t size)
{
    long descriptor = exp_folder_open(folder, name, O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return exp_syscall_error(descriptor);
    struct stat status = {0};
    long result = EXP_SYSCALL(fstat, descriptor, &status);
    if (result == 0 && (uint64_t)status.st_size > size)
        result = exp_may_be_planted(of_folder, &status) ? -EPERM
                                                        : EXP_SYSCALL(ftruncate, descriptor, size);
    EXP_SYSCALL(close, descriptor);
    return exp_syscall_error(result);
}

int exp_trim_files(const char *directory, const struct exp_control *control)
{
    struct exp_folder folder;
    struct stat status = {0};
    int error = exp_syscall_error(EXP_SYSCALL(newfstatat, AT_FDCWD, directory, &status, 0));
    if (error || (error = exp_folder_init(&folder, directory, NULL)) ||
        (error = shorten(&folder, &status, EXP_LOG_FILE, control->log_size)) ||
        (error = shorten(&folder, &status, EXP_MAP_FILE, control->map_size)) ||
        (error = shorten(&folder, &status, EXP_FRAME_FILE, control->frame_size)))
        return error;
    return shorten(&folder, &status, EXP_HEAP_FILE, control->heap_size);
}

int exp_writer_log(struct exp_writer *writer, const char *xml, size_t length)
{
    return exp_file_append(&writer->log, xml, length, 1);
}

int exp_writer_map(struct exp_writer *writer, const char *xml, size_t length)
{
    return exp_file_append(&writer->map, xml, length, 1);
}

int exp_writer_stack(struct exp_writer *writer, const uint64_t *frames, size_t count,
                     uint64_t outer, uint64_t *id)
{
    if (count > EXP_WRITER_MAX_STACK_FRAMES)
        return E2BIG;
    size_t info_size = sizeof(struct exp_frame_info) + (count + (outer != 0)) * sizeof *frames;
    size_t size = sizeof(struct exp_frame_packet) + info_size;
    char *room;
    int error = exp_file_claim(&writer->frames, size, &room);
    if (error)
        return error;
    *id = ++writer->last_stack;
    struct exp_frame_packet *packet = (struct exp_frame_packet *)room;
    struct exp_frame_info *info = (struct exp_frame_info *)(packet + 1);
    uint64_t *values = (uint64_t *)(info + 1);
    packet->header_size = sizeof *packet;
    packet->id = *id;
    *info = (struct exp_frame_info){(uint32_t)info_size,
                                    EXP_INFO_NATIVE | (outer ? EXP_INFO_LINKED : 0), *id};
    memcpy(values, frames, count * sizeof *frames);
    if (outer)
        values[count] = outer;
    packet->packet_type = EXP_PACKET_FRAME;
    __atomic_store_n(&packet->packet_size, (uint16_t)size, __ATOMIC_RELEASE);
    exp_file_commit(&writer->frames, size);
    return 0;
}

void exp_writer_reuse_chunk(struct exp_writer *writer, struct exp_chunk *chunk, uint32_t lane)
{
    uint64_t id = writer->control->last_chunk_id + 1;
    chunk->lane = lane;
    chunk->pending_time = 0;
    __atomic_store_n(&chunk->id, id, __ATOMIC_RELEASE);
    __atomic_store_n(&chunk->state, EXP_CHUNK_OPEN, __ATOMIC_RELEASE);
    __atomic_store_n(&writer->control->last_chunk_id, id, __ATOMIC_RELEASE);
}

int exp_writer_chunk_at(struct exp_writer *writer, struct exp_chunk *chunk, uint32_t size,
                        uint32_t lane)
{
    int error = exp_file_add_region(&writer->heap, size, chunk);
    if (error)
        return error;
    chunk->size = size;
    chunk->packet_type = EXP_PACKET_CHUNK;
    __atomic_store_n(&chunk->packet_size, sizeof *chunk, __ATOMIC_RELEASE);
    exp_writer_reuse_chunk(writer, chunk, lane);
    exp_file_commit(&writer->heap, size);
    return 0;
}

int exp_writer_chunk(struct exp_writer *writer, struct exp_chunk **window, uint32_t size,
                     uint32_t lane)
{
    int error = exp_file_show_end(&writer->heap, (void **)window, EXP_WINDOW_SIZE);
    return error ? error : exp_writer_chunk_at(writer, *window, size, lane);
}
