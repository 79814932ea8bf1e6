#include "libcollector/collect/proc/status.h"

#include "experiments/write/author.h"
#include "libcollector/collect/units.h"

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

const char *proc_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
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

static void take_line(struct proc_status *status, const char *line)
{
    const char *value;
    if ((value = proc_after(line, "State:\t"))) {
        status->is_alive = *value != 'Z' && *value != 'X';
        status->is_asleep = *value == 'S';
    } else if ((value = proc_after(line, "TracerPid:"))) {
        status->is_traced = strtoul(value, NULL, 10) != 0;
    } else if (proc_after(line, "Pid:\t") || proc_after(line, "NSpid:\t")) {
        status->own_id = (uint32_t)strtoul(strrchr(line, '\t'), NULL, 10);
    } else if ((value = proc_after(line, "Uid:\t"))) {
        status->user = (uint32_t)strtoul(value + strcspn(value, "\t"), NULL, 10);
    } else if ((value = proc_after(line, "VmHWM:"))) {
        status->peak_resident = proc_kibibytes(value);
    } else if ((value = proc_after(line, "RssAnon:")) || (value = proc_after(line, "VmSwap:"))) {
        status->private_bytes += proc_kibibytes(value);
    } else if ((value = proc_after(line, "Seccomp:"))) {
        status->has_seccomp = strtoul(value, NULL, 10) != 0;
    } else if ((value = proc_after(line, "voluntary_ctxt_switches:")) ||
               (value = proc_after(line, "nonvoluntary_ctxt_switches:"))) {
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
