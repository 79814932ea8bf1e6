#include "experiments/read/process.h"

#include "experiments/format/layout.h"
#include "experiments/read/damage.h"
#include "experiments/read/files.h"
#include "experiments/read/generated_code.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct exp_process *exp_process_create(const char *top, const char *lineage)
{
    struct exp_process *process = mem_zeroed(1, sizeof *process);
    process->lineage = mem_string(lineage);
    process->directory = *lineage ? mem_format("%s/%s" EXP_SUFFIX, top, lineage) : mem_string(top);
    process->command = "";
    return process;
}

void exp_process_destroy(struct exp_process *process)
{
    exp_generated_code_destroy(process->code_for_children);
    for (size_t i = 0; i < process->log_count; i++)
        free(process->log[i]);
    for (size_t i = 0; i < process->data_file_count; i++)
        exp_data_file_deinit(&process->data_files[i]);
    id_map_clear(&process->thread_names);
    string_set_clear(&process->names);
    free(process->log);
    free(process->data_files);
    free(process->directory);
    free(process->lineage);
    free(process);
}

const char *exp_whole_lineage(const struct exp_process *process)
{
    const char *folder = basename(process->directory);
    return !*process->lineage && *folder == '_' ? folder : process->lineage;
}

const char *exp_log_attribute(const struct exp_process *process, const char *element,
                              const char *attribute)
{
    const char *value = NULL;
    for (size_t i = 0; !value && i < process->log_count; i++)
        if (strcmp(process->log[i]->name, element) == 0)
            value = exp_attribute(process->log[i], attribute);
    return value;
}

const struct exp_element *exp_log_next_event(const struct exp_process *process, const char *kind,
                                             size_t *position)
{
    while (*position < process->log_count) {
        const struct exp_element *element = process->log[(*position)++];
        if (strcmp(element->name, "event") == 0 && exp_attribute_is(element, "kind", kind))
            return element;
    }
    return NULL;
}

static char *decode_parameter(const char *value)
{
    char *decoded = mem_substring(value, strcspn(value, ";")), *to = decoded;
    for (const char *from = decoded; *from; to++) {
        bool semicolon = strncmp(from, "%3B", 3) == 0;
        size_t length = semicolon || strncmp(from, "%25", 3) == 0 ? 3 : 1;
        *to = semicolon ? ';' : *from;
        from += length;
    }
    *to = '\0';
    return decoded;
}

char *exp_parameter(const struct exp_process *process, const char *key)
{
    size_t length = strlen(key);
    for (const char *item = exp_log_attribute(process, "process", "params"); item && *item;) {
        if (strncmp(item, key, length) == 0 && item[length] == ':')
            return decode_parameter(item + length + 1);
        item = strchrnul(item, ';');
        item += *item == ';';
    }
    return NULL;
}

bool exp_has_parameter(const struct exp_process *process, const char *key, const char *value)
{
    char *given = exp_parameter(process, key);
    bool matches = given && (!value || strcmp(given, value) == 0);
    free(given);
    return matches;
}

const struct exp_data_file *exp_find_data_file(const struct exp_process *process, const char *name)
{
    for (size_t i = 0; i < process->data_file_count; i++)
        if (process->data_files[i].name && strcmp(process->data_files[i].name, name) == 0)
            return &process->data_files[i];
    return NULL;
}

const char *exp_thread_name(const struct exp_process *process, uint32_t thread)
{
    uint64_t known = id_map_get(&process->thread_names, thread);
    return known ? process->names.list.items[known - 1] : NULL;
}

static void note_thread_name(struct exp_process *process, const struct exp_element *event)
{
    const char *name = exp_attribute(event, "name");
    if (name)
        id_map_put(&process->thread_names, exp_attribute_number(event, "tid", 0),
                   1 + string_set_add(&process->names, name));
}

static void note_event(struct exp_process *process, const struct exp_element *event)
{
    uint64_t time = exp_attribute_time(event, "tstamp");
    if (exp_attribute_is(event, "kind", "run") && !process->has_started) {
        process->has_started = true;
        process->run_time = time;
    }
    process->highest_resident =
        exp_attribute_number(event, "highest_resident", process->highest_resident);
    if (process->has_control)
        return;
    process->control.start_time = process->run_time;
    bool exits = exp_attribute_is(event, "kind", "exit");
    if (exits || exp_attribute_is(event, "kind", "exec_start")) {
        process->control.end = exits ? EXP_END_EXIT : EXP_END_EXEC;
        process->control.end_time = process->run_time + time;
    }
}

static void take_log_element(void *context, struct exp_element *element)
{
    struct exp_process *process = context;
    if (exp_describes_packets(element)) {
        if (!exp_data_files_absorb(&process->data_files, &process->data_file_count, element))
            exp_damage_add(process->damage,
                           "%s/" EXP_LOG_FILE ": more than %d profiles, packet types or fields; "
                           "the rest are ignored",
                           process->directory, EXP_MAX_DESCRIBED);
        free(element);
        return;
    }
    if (exp_attribute_is(element, "kind", "thread_name")) {
        note_thread_name(process, element);
        free(element);
        return;
    }
    *MEM_APPEND(process->log, process->log_count) = element;
    if (strcmp(element->name, "event") == 0) {
        note_event(process, element);
    } else if (strcmp(element->name, "experiment") == 0) {
        uint64_t version = exp_attribute_number(element, "heapledger", 0);
        process->format_version = version > UINT32_MAX ? UINT32_MAX : (uint32_t)version;
    } else if (strcmp(element->name, "process") == 0) {
        process->pid = (uint32_t)exp_attribute_number(element, "pid", process->pid);
        process->parent_pid = (uint32_t)exp_attribute_number(element, "ppid", process->parent_pid);
        if (element->text[0])
            process->command = element->text;
    }
}

bool exp_read_state(struct string_set *damage, const char *directory, const char *name,
                    uint32_t magic, void *state, size_t size, enum exp_presence *presence)
{
    *presence = EXP_GONE;
    int file = exp_open_in(directory, name);
    if (file < 0) {
        if (errno != ENOENT)
            exp_damage_add(damage, "%s/%s: %s", directory, name, exp_open_failure());
        return false;
    }
    *presence = magic == EXP_TREE_MAGIC ? exp_collect_presence(file)
                                        : exp_process_presence(directory, file);
    memset(state, 0, size);
    bool whole = exp_read_at(file, state, size, 0) == size;
    exp_close_file(file);
    uint32_t found;
    memcpy(&found, state, sizeof found);
    if (found && (!whole || found != magic))
        exp_damage_add(damage, "%s/%s: damaged; ignored", directory, name);
    return whole && found == magic;
}

/* A stop whose time is not set yet is still being written. */
static void consider_stop(struct exp_process *process, const struct exp_stop *stop)
{
    if (stop->reason && stop->time && (!process->stop.reason || stop->time < process->stop.time))
        process->stop = *stop;
}

/* -t ends the span whether or not a writer was there to notice. */
static void consider_duration(struct exp_process *process, uint64_t now)
{
    char *span = exp_parameter(process, "t");
    const char *dash = span ? strchr(span, '-') : NULL;
    uint64_t length = dash ? strtoull(dash + 1, NULL, 10) : 0;
    free(span);
    struct exp_stop stop = {.reason = EXP_STOP_DURATION, .time = process->run_time + length};
    uint64_t seen_until = process->running ? now : process->control.end_time;
    if (length && seen_until > stop.time)
        consider_stop(process, &stop);
}

static bool read_log(struct exp_process *process, const struct exp_run_state *run,
                     struct exp_error *error)
{
    char *path = mem_format("%s/" EXP_LOG_FILE, process->directory);
    bool whole = exp_xml_read(path, &process->log_offset, take_log_element, process, error);
    if (whole && !process->has_started && !process->data_file_count)
        whole = exp_fail(error, "%s: describes no run", path);
    if (whole && !process->running)
        whole = exp_xml_check_length(path, process->log_offset, process->control.log_size, error);
    free(path);
    if (process->format_version > EXP_FORMAT_VERSION)
        return exp_fail(error,
                        "%s: recorded in format version %u, but this analyzer reads up to "
                        "version %d; use a newer Heapledger",
                        process->directory, process->format_version, EXP_FORMAT_VERSION);
    if (!process->has_started && (run->is_supervised || process->running)) {
        process->running = true; /* its files are being created */
        return true;
    }
    if (whole)
        return true;
    if (process->index == 0 && !process->has_started && !run->tree)
        return false;
    exp_damage_add(process->damage, "%s", error->message);
    return true;
}

bool exp_process_refresh(struct exp_process *process, const struct exp_run_state *run,
                         struct exp_error *error)
{
    struct exp_control control;
    enum exp_presence presence;
    if (exp_read_state(process->damage, process->directory, EXP_CONTROL_FILE, EXP_CONTROL_MAGIC,
                       &control, sizeof control, &presence)) {
        process->control = control;
        process->has_control = true;
    }
    /* While `collect` runs, it says so as soon as a process is gone. */
    process->running = presence == EXP_RUNNING || (presence == EXP_UNSURE && run->is_supervised);
    process->is_out_of_sight = presence == EXP_UNSURE;
    if (!read_log(process, run, error))
        return false;

    char *sample = exp_parameter(process, "sample");
    process->sample_bytes = sample ? strtoull(sample, NULL, 10) : 0;
    free(sample);

    consider_stop(process, &process->control.stop);
    if (run->tree)
        consider_stop(process, &run->tree->stop);
    consider_duration(process, run->time);
    return true;
}
