#include "libcollector/collect/proc/listing.h"

#include "experiments/base/memory.h"
#include "experiments/format/layout.h"
#include "libcollector/collect/proc/status.h"

#include <stdlib.h>
#include <string.h>

static enum backing backing_of(const struct smaps_subject *subject, const char *name,
                               bool is_shared)
{
    if (!*name || proc_after(name, "[anon:"))
        return BACKED_BY_NOTHING;
    if (proc_after(name, "[heap]"))
        return BACKED_BY_BREAK;
    if (proc_after(name, "[stack"))
        return BACKED_BY_STACK;
    if (proc_after(name, subject->experiment))
        return BACKED_BY_EXPERIMENT;
    if (proc_after(name, subject->libraries))
        return BACKED_BY_OUR_LIBRARY;
    if (proc_after(name, "/dev/zero"))
        return is_shared ? BACKED_BY_SHARED_MEMORY : BACKED_BY_NOTHING;
    if (is_shared && (proc_after(name, "/SYSV") || proc_after(name, "/dev/shm/") ||
                      proc_after(name, "/memfd:") || proc_after(name, "[anon_shmem:")))
        return BACKED_BY_SHARED_MEMORY;
    return BACKED_BY_FILE;
}

/* START-END ACCESS OFFSET DEVICE INODE NAME */
static struct mapping begin_mapping(const struct smaps_subject *subject, char *line)
{
    struct mapping mapping = {.start = strtoull(line, &line, 16), .name = ""};
    mapping.end = strtoull(line + (*line == '-'), &line, 16);
    if (strlen(line) <= sizeof mapping.access)
        return mapping;
    memcpy(mapping.access, line + 1, sizeof mapping.access);
    mapping.offset = strtoull(line + 1 + sizeof mapping.access, &line, 16);
    for (int field = 0; field < 2; field++) {
        line += strspn(line, " ");
        line += strcspn(line, " ");
    }
    mapping.name = line + strspn(line, " ");
    mapping.backing = backing_of(subject, mapping.name, mapping.access[3] == 's');
    return mapping;
}

bool listing_each(FILE *listing, const struct smaps_subject *subject,
                  void (*visit)(void *context, const struct mapping *mapping), void *context)
{
    struct mapping mapping = {.name = ""};
    char *line = NULL, *heading = NULL;
    bool saw_control = false;
    for (size_t capacity = 0; getline(&line, &capacity, listing) > 0;) {
        const char *value;
        line[strcspn(line, "\n")] = '\0';
        if (*line < 'A' || *line > 'Z') {
            free(heading);
            heading = mem_string(line);
            mapping = begin_mapping(subject, heading);
            saw_control |= strcmp(mapping.name, subject->control) == 0;
        } else if ((value = proc_after(line, "Rss:"))) {
            mapping.resident = proc_kibibytes(value);
        } else if ((value = proc_after(line, "Anonymous:"))) {
            mapping.anonymous = proc_kibibytes(value);
        } else if ((value = proc_after(line, "Shared_Clean:")) ||
                   (value = proc_after(line, "Shared_Dirty:"))) {
            mapping.shared += proc_kibibytes(value);
        } else if ((value = proc_after(line, "Swap:"))) {
            mapping.swapped = proc_kibibytes(value);
        } else if ((value = proc_after(line, "Private_Hugetlb:"))) {
            mapping.anonymous += proc_kibibytes(value);
        } else if ((mapping.flags = proc_after(line, "VmFlags:"))) {
            visit(context, &mapping);
        }
    }
    free(heading);
    free(line);
    return !ferror(listing) && saw_control;
}

/* With MADV_DONTDUMP and MADV_RANDOM. */
bool mapping_is_marked(const struct mapping *mapping)
{
    return mapping->backing == BACKED_BY_NOTHING && strstr(mapping->flags, " dd") &&
           strstr(mapping->flags, " rr");
}

char *smaps_spelling(const char *directory)
{
    char *spelled = mem_zeroed(1, 4 * strlen(directory) + 2), *end = spelled;
    for (; *directory; directory++)
        if (*directory == '\n')
            end = stpcpy(end, "\\012");
        else
            *end++ = *directory;
    stpcpy(end, "/");
    return spelled;
}

char *smaps_control_path(const char *experiment, const char *lineage)
{
    return mem_format("%s%s%s" EXP_CONTROL_FILE, experiment, lineage,
                      *lineage ? EXP_SUFFIX "/" : "");
}
