#include "analyzer/mtrace/recorder.h"

#include "experiments/format/layout.h"
#include "experiments/write/author.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool make_directory(const char *path, struct exp_error *error)
{
    size_t length = strlen(path), suffix = strlen(EXP_SUFFIX);
    while (length && path[length - 1] == '/')
        length--;
    if (length <= suffix || strncmp(path + length - suffix, EXP_SUFFIX, suffix) != 0)
        return exp_fail(error, "%s: an experiment's name must end in " EXP_SUFFIX, path);
    if (mkdir(path, 0777) == 0)
        return true;
    return errno == EEXIST ? exp_fail(error, "%s already exists", path)
                           : exp_fail(error, "cannot create %s: %m", path);
}

struct recorder *recorder_create(const char *path, struct exp_error *error)
{
    if (!make_directory(path, error))
        return NULL;
    char *directory = realpath(path, NULL);
    if (!directory) {
        exp_error_set(error, "%s: %m", path);
        rmdir(path);
        return NULL;
    }
    struct recorder *recorder = mem_zeroed(1, sizeof *recorder);
    recorder->path = path;
    recorder->directory = directory;
    recorder->time = RECORDER_START_TIME;
    return recorder;
}

void recorder_destroy(struct recorder *recorder)
{
    if (recorder->chunk)
        munmap(recorder->chunk, EXP_WINDOW_SIZE);
    if (recorder->writer.control)
        exp_writer_close(&recorder->writer);
    else
        rmdir(recorder->directory);
    string_list_clear(&recorder->warnings);
    free(recorder->directory);
    free(recorder);
}

static struct exp_text new_element(struct recorder *recorder)
{
    return exp_text_in(recorder->element, sizeof recorder->element);
}

static void append(struct recorder *recorder, const struct exp_text *text,
                   int (*to_file)(struct exp_writer *, const char *, size_t))
{
    if (!recorder->failure)
        recorder->failure =
            text->overflowed ? E2BIG : to_file(&recorder->writer, text->data, text->length);
}

void recorder_begin(struct recorder *recorder, struct exp_log_head head)
{
    recorder->failure =
        exp_writer_open(&recorder->writer, recorder->directory, NULL, exp_author_of_self(NULL));
    if (recorder->failure)
        return;
    head.start_time = RECORDER_START_TIME;
    recorder->writer.control->pid = head.pid;
    recorder->writer.control->start_time = head.start_time;
    struct exp_text text = new_element(recorder);
    char profile[EXP_LOG_HEAP_LAYOUT_SIZE];
    exp_log_head(&text, &head);
    exp_text_add(&text, exp_log_heap_layout(profile, sizeof profile));
    append(recorder, &text, exp_writer_log);
}

void recorder_exit(struct recorder *recorder, uint32_t status)
{
    if (recorder->failure)
        return;
    struct exp_control *control = recorder->writer.control;
    control->end_time = recorder->time;
    control->end_status = status;
    __atomic_store_n(&control->end, EXP_END_EXIT, __ATOMIC_RELEASE);
}

void recorder_stop(struct recorder *recorder)
{
    if (!recorder->failure)
        recorder->writer.control->stop =
            (struct exp_stop){.reason = EXP_STOP_REQUESTED, .time = recorder->time};
}

static void seal_chunk(struct recorder *recorder)
{
    if (recorder->next_slot)
        __atomic_store_n(&recorder->chunk->state, EXP_CHUNK_SEALED, __ATOMIC_RELEASE);
    recorder->next_slot = recorder->end_of_slots = NULL;
}

bool recorder_finish(struct recorder *recorder, struct exp_error *error)
{
    struct exp_control *control = recorder->writer.control;
    if (control) {
        seal_chunk(recorder);
        struct exp_text event = recorder_event(recorder, "exit");
        recorder_log(recorder, &event);
        if (recorder->failure)
            control->stop = (struct exp_stop){EXP_STOP_ERROR, recorder->failure, recorder->time};
        else
            recorder->failure = exp_trim_files(recorder->directory, control);
    }
    return !recorder->failure ||
           exp_fail(error, "cannot write %s: %s", recorder->path, strerror(recorder->failure));
}

struct exp_text recorder_event(struct recorder *recorder, const char *kind)
{
    struct exp_text text = new_element(recorder);
    exp_xml_event(&text, kind, recorder->time - RECORDER_START_TIME);
    return text;
}

void recorder_log(struct recorder *recorder, struct exp_text *event)
{
    exp_xml_end(event);
    append(recorder, event, exp_writer_log);
}

void recorder_note(struct recorder *recorder, const char *code, const char *message)
{
    struct exp_text event = recorder_event(recorder, "note");
    exp_xml_string(&event, "code", code);
    exp_xml_string(&event, "text", message);
    recorder_log(recorder, &event);
}

void recorder_log_warning(struct recorder *recorder, const char *code, const char *message)
{
    struct exp_text text = new_element(recorder);
    exp_log_warning(&text, recorder->time - RECORDER_START_TIME, code, message);
    append(recorder, &text, exp_writer_log);
}

void recorder_warn(struct recorder *recorder, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = mem_vformat(format, arguments);
    va_end(arguments);
    recorder_log_warning(recorder, code, message);
    string_list_add(&recorder->warnings, message);
    free(message);
}

void recorder_frame(struct recorder *recorder, uint64_t address,
                    const struct exp_named_frame *frame)
{
    struct exp_text text = new_element(recorder);
    exp_map_named_frame(&text, address, frame);
    append(recorder, &text, exp_writer_map);
}

uint64_t recorder_stack(struct recorder *recorder, const uint64_t *frames, size_t count)
{
    uint64_t id = EXP_STACK_NONE;
    if (!recorder->failure)
        recorder->failure = exp_writer_stack(&recorder->writer, frames, count, 0, &id);
    return id;
}

bool recorder_next_chunk(struct recorder *recorder)
{
    uint32_t size = recorder->chunk ? EXP_CHUNK_MAX_SIZE : EXP_CHUNK_MIN_SIZE;
    seal_chunk(recorder);
    recorder->failure = exp_writer_chunk(&recorder->writer, &recorder->chunk, size, 0);
    if (recorder->failure)
        return false;
    recorder->next_slot = exp_chunk_packets(recorder->chunk);
    recorder->end_of_slots =
        recorder->next_slot + (size - sizeof *recorder->chunk) / sizeof(Heap_packet);
    return true;
}
