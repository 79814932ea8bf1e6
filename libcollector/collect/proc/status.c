#include "libcollector/collect/proc/status.h"

#include "experiments/base/prefix.h"
#include "experiments/write/author.h"
#include "libcollector/arch/arch.h"
#include "libcollector/collect/units.h"

#include ARCH_HEADER(threads.h)

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct proc_path proc_root(uint32_t id)
{
    struct proc_path root = proc_path(id, "root");
    struct stat own, other;
    bool differs =
        stat(root.text, &other) == 0 && stat("/", &own) == 0 &&
        (other.st_dev != own.st_dev || other.st_ino != own.st_ino ||
         exp_namespace_at(proc_path(id, "ns/mnt").text) != exp_namespace_at("/proc/self/ns/mnt"));
    return differs ? root : (struct proc_path){""};
}

FILE *proc_open(uint32_t id, const char *name)
{
    return fopen(proc_path(id, name).text, "re");
}

uint64_t proc_kibibytes(const char *text)
{
    return strtoull(text, NULL, 10) * KIBIBYTE;
}

bool proc_each_number(uint32_t id, const char *folder,
                      void (*visit)(void *context, uint32_t number), void *context)
{
    DIR *listing = opendir(proc_path(id, folder).text);
    if (!listing)
        return false;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (entry->d_name[0] != '.')
            visit(context, (uint32_t)strtoul(entry->d_name, NULL, 10));
    closedir(listing);
    return true;
}

uint64_t proc_stat_field(uint32_t id, enum stat_field field)
{
    char text[2048] = "";
    FILE *file = proc_open(id, "stat");
    if (!file)
        return 0;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    return stat_number_in(text, field);
}

static uint32_t number_in(const char *text)
{
    return (uint32_t)strtoul(text, NULL, 10);
}

static void take_ids(struct proc_status *status, const char *text)
{
    status->id_count = 0;
    while ((text = strchr(text, '\t')) && status->id_count < PROC_MOST_NAMESPACES)
        status->ids[status->id_count++] = status->own_id = number_in(++text);
}

static void take_line(struct proc_status *status, const char *line)
{
    const char *value;
    if ((value = after_prefix(line, "State:\t"))) {
        status->is_alive = *value != 'Z' && *value != 'X';
        status->is_asleep = *value == 'S';
        status->is_stopped = *value == 'T';
    } else if ((value = after_prefix(line, "TracerPid:"))) {
        status->tracer = number_in(value);
    } else if ((value = after_prefix(line, "Tgid:"))) {
        status->process = number_in(value);
    } else if ((value = after_prefix(line, "Pid:")) || (value = after_prefix(line, "NSpid:"))) {
        take_ids(status, value);
    } else if ((value = after_prefix(line, "Uid:\t"))) {
        status->user = number_in(value + strcspn(value, "\t"));
    } else if ((value = after_prefix(line, "Gid:\t"))) {
        status->group = number_in(value + strcspn(value, "\t"));
    } else if ((value = after_prefix(line, "FDSize:"))) {
        status->descriptor_table = number_in(value);
    } else if ((value = after_prefix(line, ARCH_SHADOW_STACK_LINE))) {
        status->has_shadow_stack = strstr(value, ARCH_SHADOW_STACK_WORD);
    } else if ((value = after_prefix(line, "Seccomp_filters:"))) {
        status->filter_count = number_in(value);
    } else if ((value = after_prefix(line, "VmHWM:"))) {
        status->peak_resident = proc_kibibytes(value);
    } else if ((value = after_prefix(line, "RssAnon:")) ||
               (value = after_prefix(line, "VmSwap:"))) {
        status->private_bytes += proc_kibibytes(value);
    } else if ((value = after_prefix(line, "Seccomp:"))) {
        status->seccomp = number_in(value);
    } else if ((value = after_prefix(line, "voluntary_ctxt_switches:")) ||
               (value = after_prefix(line, "nonvoluntary_ctxt_switches:"))) {
        status->switches += strtoull(value, NULL, 10);
    }
}

struct proc_status proc_status(uint32_t id)
{
    struct proc_status status = {0};
    FILE *file = proc_open(id, "status");
    if (!file)
        return status;
    for (char line[256]; fgets(line, sizeof line, file);)
        take_line(&status, line);
    fclose(file);
    return status;
}

uint32_t proc_first_child(uint32_t pid)
{
    char text[32];
    snprintf(text, sizeof text, "task/%" PRIu32 "/children", pid);
    FILE *file = proc_open(pid, text);
    if (!file)
        return 0;
    uint32_t child = fgets(text, sizeof text, file) ? number_in(text) : 0;
    fclose(file);
    return child;
}

uint64_t proc_descriptor_limit(uint32_t id)
{
    uint64_t limit = 0;
    FILE *file = proc_open(id, "limits");
    if (!file)
        return 0;
    const char *value;
    for (char line[256]; fgets(line, sizeof line, file);)
        if ((value = after_prefix(line, "Max open files")))
            limit = strtoull(value, NULL, 10);
    fclose(file);
    return limit;
}

bool proc_call_of(uint32_t id, struct proc_call *call)
{
    char line[256], *next = line;
    FILE *file = proc_open(id, "syscall");
    if (!file)
        return false;
    call->number = fgets(line, sizeof line, file) ? strtol(line, &next, 10) : -1;
    fclose(file);
    if (next == line || call->number < 0)
        return false;
    for (size_t i = 0; i < sizeof call->arguments / sizeof *call->arguments; i++)
        call->arguments[i] = strtoull(next, &next, 16);
    call->sp = strtoull(next, &next, 16);
    call->pc = strtoull(next, &next, 16);
    return true;
}
