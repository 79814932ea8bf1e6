#include "experiments/edit/process_files.h"

#include "experiments/base/memory.h"
#include "experiments/edit/chunk_file.h"
#include "experiments/edit/files.h"
#include "experiments/format/layout.h"
#include "experiments/read/presence.h"
#include "experiments/write/writer.h"
#include "experiments/write/xml.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_LOG_SIZE (256 * 1024 * 1024)
/* More than a file is ever lengthened by while its process can still reach it. */
#define LARGE_HOLE (1024 * 1024)
#define NEW_LOG_FILE EXP_LOG_FILE ".new"

static bool map_control(struct process_files *process)
{
    struct exp_control copy;
    if (!exp_read_whole(process->control_file, &copy, sizeof copy, 0) ||
        copy.magic != EXP_CONTROL_MAGIC) {
        errno = EBADMSG;
        return false;
    }
    void *control = mmap(NULL, EXP_STATE_FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
                         process->control_file, 0);
    process->control = control == MAP_FAILED ? NULL : control;
    return process->control;
}

bool process_files_open(struct process_files *process, int top, const char *name)
{
    *process = (struct process_files){exp_open_directory(top, name), -1, NULL};
    if (process->directory < 0)
        return false;
    process->control_file = exp_open_regular(process->directory, EXP_CONTROL_FILE, O_RDWR);
    if (process->control_file >= 0 && map_control(process))
        return true;
    process_files_close(process);
    return false;
}

void process_files_close(struct process_files *process)
{
    if (process->control)
        munmap(process->control, EXP_STATE_FILE_SIZE);
    exp_close_file(process->control_file);
    exp_close_file(process->directory);
    *process = (struct process_files){-1, -1, NULL};
}

bool process_files_confirm_end(struct process_files *process)
{
    if (exp_process_presence(exp_descriptor_path(process->directory).text, process->control_file) !=
        EXP_GONE)
        return false;
    struct exp_author *author = exp_control_author(process->control);
    if (author->pid && !author->is_gone)
        __atomic_store_n(&author->is_gone, true, __ATOMIC_RELEASE);
    return true;
}

struct log {
    int file;
    char *text; /* up to the first zero byte */
};

static bool log_open(struct log *log, int directory)
{
    *log = (struct log){exp_open_regular(directory, EXP_LOG_FILE, O_RDWR), NULL};
    struct stat status;
    if (log->file < 0 || fstat(log->file, &status) != 0)
        return false;
    if (status.st_size > MAX_LOG_SIZE) {
        errno = EFBIG;
        return false;
    }
    log->text = mem_zeroed(1, (size_t)status.st_size + 1);
    return exp_read_whole(log->file, log->text, (size_t)status.st_size, 0);
}

static bool log_close(struct log *log, bool result)
{
    exp_close_file(log->file);
    free(log->text);
    return result;
}

/* Also drops the start of an element whose writer was killed while appending it. */
static bool log_open_to_change(struct log *log, const struct process_files *process)
{
    if (!log_open(log, process->directory))
        return false;
    uint64_t used = process->control->log_size;
    if (strlen(log->text) <= used || strchr(log->text + used, '\n'))
        return true;
    log->text[used] = '\0';
    return ftruncate(log->file, (off_t)used) == 0;
}

bool process_log_has(int directory, const char *xml)
{
    struct log log;
    return log_close(&log, log_open(&log, directory) && strstr(log.text, xml));
}

static bool log_append(struct log *log, struct process_files *process, const char *xml)
{
    uint64_t end = strlen(log->text);
    if (!exp_append(log->file, &(struct iovec){(char *)xml, strlen(xml)}, 1, &end))
        return false;
    process->control->log_size = end;
    return true;
}

bool process_log_add(struct process_files *process, const char *xml)
{
    struct log log;
    return log_close(&log, log_open_to_change(&log, process) &&
                               (strstr(log.text, xml) || log_append(&log, process, xml)));
}

static bool log_replace(struct process_files *process, const char *text)
{
    unlinkat(process->directory, NEW_LOG_FILE, 0);
    int file = exp_open_regular(process->directory, NEW_LOG_FILE, O_WRONLY | O_CREAT | O_EXCL);
    bool replaced =
        file >= 0 && exp_write_at(file, text, strlen(text), 0) &&
        renameat(process->directory, NEW_LOG_FILE, process->directory, EXP_LOG_FILE) == 0;
    exp_close_file(file);
    if (replaced)
        process->control->log_size = strlen(text);
    return replaced;
}

bool process_log_remove(struct process_files *process, const char *xml)
{
    struct log log;
    if (!log_open_to_change(&log, process))
        return log_close(&log, false);
    char *found = strstr(log.text, xml);
    if (found)
        memmove(found, found + strlen(xml), strlen(found + strlen(xml)) + 1);
    return log_close(&log, !found || log_replace(process, log.text));
}

static bool add_exit_event(struct process_files *process, uint64_t time)
{
    char event[128];
    struct exp_text text = exp_text_in(event, sizeof event);
    exp_xml_event(&text, process->control->end == EXP_END_EXEC ? "exec_start" : "exit", time);
    exp_xml_end(&text);
    struct log log;
    return log_close(&log, log_open_to_change(&log, process) &&
                               (strstr(log.text, "<event kind=\"exit\"") ||
                                strstr(log.text, "<event kind=\"exec_start\"") ||
                                log_append(&log, process, event)));
}

/* gprofng resumes at each block's start. There it would take the tail of a packet whose header was
 * never written for a packet. */
static bool clear_torn_packet(const struct chunk_walk *walk)
{
    static const Heap_packet nothing;
    for (uint32_t block = EXP_BLOCK_SIZE; block < walk->header.size; block += EXP_BLOCK_SIZE) {
        uint64_t offset =
            walk->offset + sizeof walk->header + chunk_capacity(block) * sizeof nothing;
        Heap_packet packet;
        if (!exp_read_whole(walk->file, &packet, sizeof packet, offset))
            return false;
        if (packet.packet_size == 0)
            return memcmp(&packet, &nothing, sizeof packet) == 0 ||
                   exp_write_at(walk->file, &nothing, sizeof nothing, offset);
    }
    return true;
}

static bool clear_torn_packets(struct process_files *process)
{
    uint64_t end = process->control->heap_size;
    if (end <= EXP_BLOCK_SIZE)
        return true;
    struct chunk_walk walk = {.file = exp_open_regular(process->directory, EXP_HEAP_FILE, O_RDWR)};
    enum chunk_step step = CHUNK_ERROR;
    while (walk.file >= 0 && (step = chunk_walk_next(&walk, end)) == CHUNK_FOUND)
        if (walk.header.state == EXP_CHUNK_OPEN && !clear_torn_packet(&walk))
            break;
    exp_close_file(walk.file);
    return step == CHUNK_END;
}

static bool cut_last_hole(int directory, const char *name, void *context)
{
    (void)context;
    int file = strcmp(name, EXP_HEAP_FILE) == 0 ? -1 : exp_open_regular(directory, name, O_WRONLY);
    off_t end = 0;
    for (off_t data; end >= 0 && (data = lseek(file, end, SEEK_DATA)) >= 0;)
        end = lseek(file, data, SEEK_HOLE);
    bool has_hole = errno == ENXIO && end >= 0 && exp_file_size(file) > (uint64_t)end + LARGE_HOLE;
    bool succeeded = !has_hole || ftruncate(file, end) == 0;
    exp_close_file(file);
    return succeeded;
}

/* A process that is about to lose its privileges makes all its files long, and `control` has no
 * sizes for those of modules. */
static void trim_files_of_modules(const struct process_files *process)
{
    struct stat log;
    if (fstatat(process->directory, EXP_LOG_FILE, &log, AT_SYMLINK_NOFOLLOW) == 0 &&
        (uint64_t)log.st_size > process->control->log_size + LARGE_HOLE)
        exp_each_entry(process->directory, cut_last_hole, NULL);
}

bool process_files_settle(struct process_files *process, uint64_t start_time, uint64_t end_time)
{
    trim_files_of_modules(process);
    int error = exp_trim_files(exp_descriptor_path(process->directory).text, process->control);
    if (error) {
        errno = error;
        return false;
    }
    if (process->control->end_time)
        end_time = process->control->end_time;
    return clear_torn_packets(process) &&
           add_exit_event(process, end_time > start_time ? end_time - start_time : 0);
}
