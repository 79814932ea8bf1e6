#include "experiments/edit/repack.h"

#include "experiments/base/memory.h"
#include "experiments/edit/files.h"
#include "experiments/edit/notice.h"
#include "experiments/edit/packed_file.h"
#include "experiments/edit/packer.h"
#include "experiments/edit/writers.h"
#include "experiments/format/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

struct repacking {
    enum repack_direction direction;
    struct pack_bench bench;
    void *payload;
    struct repack_sizes *sizes;
    struct exp_error *error;
    const char *path; /* of the run at hand */
    uint64_t start_time;
    size_t process_count;
};

static bool exists(int directory, const char *name)
{
    return faccessat(directory, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static uint64_t space_of(int directory, const char *name)
{
    struct stat status;
    return fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) == 0
               ? (uint64_t)status.st_blocks * S_BLKSIZE
               : 0;
}

static uint64_t packet_space(const struct process_files *process)
{
    return space_of(process->directory, EXP_HEAP_FILE) +
           space_of(process->directory, EXP_PACKED_FILE);
}

static bool pack_chunks(struct repacking *job, struct process_files *process)
{
    if (!notice_add_to_log(process))
        return false;
    struct packer *packer = packer_create(process, &job->bench);
    bool packed = packer && packer_finish(packer);
    packer_destroy(packer);
    return packed;
}

static uint32_t chunk_size_for(uint32_t packet_count)
{
    size_t used = sizeof(struct exp_chunk) + packet_count * sizeof(Heap_packet);
    return (uint32_t)((used + EXP_BLOCK_SIZE - 1) / EXP_BLOCK_SIZE * EXP_BLOCK_SIZE);
}

static bool restore_chunk(struct repacking *job, int packed_file, const struct packed_entry *entry)
{
    const struct exp_packed_chunk *record = &entry->record;
    struct exp_chunk *chunk = &job->bench.buffer->header;
    uint32_t size = chunk_size_for(record->packet_count);
    memset(job->bench.buffer->bytes + size - EXP_BLOCK_SIZE, 0, EXP_BLOCK_SIZE);
    *chunk = (struct exp_chunk){.packet_size = sizeof *chunk,
                                .packet_type = EXP_PACKET_CHUNK,
                                .size = size,
                                .id = record->id,
                                .lane = record->lane,
                                .state = EXP_CHUNK_SEALED};
    if (!exp_read_whole(packed_file, job->payload, record->payload_size, entry->payload_offset))
        return false;
    errno = EBADMSG;
    return pack_decode(job->bench.codec, job->payload, record->payload_size,
                       exp_chunk_packets(chunk), record->packet_count);
}

/* Readers ignore these chunks for as long as the packed file exists. */
static bool write_plain_chunks(struct repacking *job, int packed_file, int heap_file, uint64_t *end)
{
    struct packed_index index;
    bool written = packed_index_read(&index, packed_file);
    for (size_t i = 0; written && i < index.count; i++) {
        uint32_t size = chunk_size_for(index.entries[i].record.packet_count);
        written = restore_chunk(job, packed_file, &index.entries[i]) &&
                  ftruncate(heap_file, (off_t)(*end + size)) == 0 &&
                  exp_write_at(heap_file, job->bench.buffer, size, *end);
        *end += size;
    }
    free(index.entries);
    if (written && fdatasync(heap_file) == 0)
        return true;
    int error = errno;
    if (ftruncate(heap_file, 0) == 0)
        errno = error;
    return false;
}

/* What a killed run left plain is packed first, so that all chunks come out in order. */
static bool unpack_chunks(struct repacking *job, struct process_files *process)
{
    if (!pack_chunks(job, process))
        return false;
    int packed_file = exp_open_regular(process->directory, EXP_PACKED_FILE, O_RDONLY);
    int heap_file = exp_open_regular(process->directory, EXP_HEAP_FILE, O_WRONLY);
    uint64_t end = 0;
    bool written =
        packed_file >= 0 && heap_file >= 0 && write_plain_chunks(job, packed_file, heap_file, &end);
    exp_close_file(packed_file);
    exp_close_file(heap_file);
    if (!written)
        return false;
    process->control->heap_size = end;
    process->control->packed_size = 0;
    return unlinkat(process->directory, EXP_PACKED_FILE, 0) == 0;
}

/* A damaged `control` must not make us cut off data. Killed writers leave only a little there. */
static bool sizes_are_credible(const struct process_files *process)
{
    const struct exp_control *control = process->control;
    const struct {
        const char *name;
        uint64_t used;
    } files[] = {{EXP_LOG_FILE, control->log_size},
                 {EXP_MAP_FILE, control->map_size},
                 {EXP_FRAME_FILE, control->frame_size},
                 {EXP_HEAP_FILE, control->heap_size}};
    bool heap_may_be_a_copy = exists(process->directory, EXP_PACKED_FILE);
    errno = EBADMSG;
    for (size_t i = 0; i < COUNT_OF(files) - heap_may_be_a_copy; i++)
        if (space_of(process->directory, files[i].name) >
            files[i].used + 2 * EXP_CHUNK_MAX_SIZE + files[i].used / 64)
            return false;
    return true;
}

/* Converting what is left would hide the loss from readers. */
static bool packets_are_whole(const struct process_files *process)
{
    struct stat status = {0};
    fstatat(process->directory, EXP_PACKED_FILE, &status, AT_SYMLINK_NOFOLLOW);
    errno = EBADMSG;
    return (uint64_t)status.st_size >= process->control->packed_size;
}

/* Files are changed in place, so none may be a device or a pipe, or have a name elsewhere. */
static bool files_are_own(const struct process_files *process)
{
    static const char *const names[] = {EXP_LOG_FILE,  EXP_MAP_FILE,    EXP_FRAME_FILE,
                                        EXP_HEAP_FILE, EXP_PACKED_FILE, EXP_CONTROL_FILE};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct stat status;
        if (fstatat(process->directory, names[i], &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            (!S_ISREG(status.st_mode) || status.st_nlink > 1)) {
            errno = S_ISREG(status.st_mode) ? EMLINK : EINVAL;
            return false;
        }
    }
    return true;
}

static const char *failure_cause(void)
{
    if (errno == EBADMSG || errno == ENODATA)
        return "its files are damaged";
    if (errno == EBUSY)
        return "it is still being recorded";
    if (errno == EMLINK)
        return "its files have hard links, which would change too; use a real copy";
    if (errno == EINVAL || errno == ELOOP)
        return "one of its files is a symbolic link, or not a regular file";
    return strerror(errno);
}

static bool convert(struct repacking *job, struct process_files *process)
{
    if (!files_are_own(process) || !packets_are_whole(process))
        return false;
    /* A program that is not traced can start one that is, at any time. */
    if (!process_files_confirm_end(process)) {
        errno = EBUSY;
        return false;
    }
    if (job->direction == REPACK_UNPACK && !exists(process->directory, EXP_PACKED_FILE))
        return notice_remove(process);
    if (!sizes_are_credible(process) || !process_files_settle(process, job->start_time, 0))
        return false;
    if (job->direction == REPACK_PACK)
        return pack_chunks(job, process);
    return unpack_chunks(job, process) && notice_remove(process);
}

static bool repack_process(struct repacking *job, int top, const char *name)
{
    bool is_top = strcmp(name, ".") == 0;
    struct process_files process;
    bool done = process_files_open(&process, top, name);
    if (done) {
        job->process_count++;
        job->sizes->before += packet_space(&process);
        done = convert(job, &process);
        int error = errno;
        job->sizes->after += packet_space(&process);
        process_files_close(&process);
        errno = error;
    } else if (errno == ENOENT || (errno == EBADMSG && !is_top)) {
        /* A job's top directory, or a process that was killed before it recorded anything. */
        return true;
    }
    return done || exp_fail(job->error, "cannot %s %s%s%s: %s",
                            job->direction == REPACK_PACK ? "pack" : "unpack", job->path,
                            is_top ? "" : "/", is_top ? "" : name, failure_cause());
}

static bool repack_descendant(int top, const char *name, void *job)
{
    return name[0] != '_' || !exp_is_member_name(name) || repack_process(job, top, name);
}

static uint64_t start_of_run(int top)
{
    struct exp_tree tree;
    int file = exp_open_regular(top, EXP_TREE_FILE, O_RDONLY);
    bool is_known = file >= 0 && exp_read_whole(file, &tree, sizeof tree, 0);
    exp_close_file(file);
    return is_known ? tree.start_time : 0;
}

static bool repack_run(struct repacking *job, int top)
{
    job->start_time = start_of_run(top);
    return repack_process(job, top, ".") && exp_each_entry(top, repack_descendant, job);
}

static bool repack_rank(int top, const char *name, void *context)
{
    if (name[0] == '_' || !exp_is_member_name(name))
        return true;
    struct repacking *job = context;
    const char *job_path = job->path;
    char *path = mem_format("%s/%s", job_path, name);
    job->path = path;
    int rank = exp_open_directory(top, name);
    bool done = rank >= 0 ? repack_run(job, rank) : exp_fail(job->error, "%s: %m", path);
    exp_close_file(rank);
    job->path = job_path;
    free(path);
    return done;
}

static bool repack_directory(struct repacking *job, int top)
{
    if (flock(top, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return exp_fail(job->error, "%s: another pack or unpack is at work on it", job->path);
    enum exp_presence writers = exp_all_writers(top);
    if (writers == EXP_RUNNING)
        return exp_fail(job->error, "%s: it is still being recorded", job->path);
    if (writers == EXP_UNSURE)
        return exp_fail(
            job->error,
            "%s: cannot tell whether it is still being recorded, since its processes "
            "or its files are out of reach. Run this where it was recorded, or on a copy",
            job->path);
    if (!repack_run(job, top) || !exp_each_entry(top, repack_rank, job))
        return job->error->message[0] ? false : exp_fail(job->error, "%s: %m", job->path);
    if (job->process_count)
        return true;
    if (job->direction == REPACK_UNPACK && !exists(top, EXP_PACKED_FILE))
        return true;
    return exp_fail(job->error,
                    "%s: it has no `" EXP_CONTROL_FILE "` file; only Heapledger's own "
                    "experiments can be packed and unpacked",
                    job->path);
}

bool repack_experiment(const char *path, enum repack_direction direction,
                       struct repack_sizes *sizes, struct exp_error *error)
{
    *sizes = (struct repack_sizes){0, 0};
    error->message[0] = '\0';
    int top = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (top < 0)
        return exp_fail(error, "%s: %m", path);
    struct repacking job = {.direction = direction, .sizes = sizes, .error = error, .path = path};
    pack_bench_init(&job.bench);
    job.bench.durable = true;
    job.payload = mem_zeroed(1, PACK_MAX_PAYLOAD_SIZE);
    bool done = repack_directory(&job, top);
    free(job.payload);
    pack_bench_deinit(&job.bench);
    close(top);
    return done;
}
