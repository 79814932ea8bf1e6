#include "libcollector/collect/proc/listing.h"

#include "experiments/base/memory.h"
#include "experiments/base/prefix.h"
#include "experiments/format/layout.h"
#include "libcollector/collect/proc/status.h"

#include <stdlib.h>
#include <string.h>

/* A folder that was handed to the process shows as the root. Only a file that `looks_right` is then
 * taken for one of its own, if it lies there or in a sub-experiment. */
static bool lies_in(const char *folder, const char *name, bool looks_right)
{
    const char *rest = after_prefix(name, folder);
    return rest && (folder[1] || (looks_right && (!strchr(rest, '/') || *rest == '_')));
}

static enum backing backing_of(const struct smaps_subject *subject, const char *name,
                               bool is_shared)
{
    if (!*name || after_prefix(name, "[anon:"))
        return BACKED_BY_NOTHING;
    if (after_prefix(name, "[heap]"))
        return BACKED_BY_BREAK;
    if (after_prefix(name, "[stack"))
        return BACKED_BY_STACK;
    if (after_prefix(name, "/dev/zero"))
        return is_shared ? BACKED_BY_SHARED_MEMORY : BACKED_BY_NOTHING;
    if (is_shared && !(subject && lies_in(subject->experiment, name, false)) &&
        (after_prefix(name, "/SYSV") || after_prefix(name, "/dev/shm/") ||
         after_prefix(name, "/memfd:") || after_prefix(name, "[anon_shmem:")))
        return BACKED_BY_SHARED_MEMORY;
    if (subject && lies_in(subject->experiment, name, is_shared))
        return BACKED_BY_EXPERIMENT;
    return subject && lies_in(subject->libraries, name, !is_shared && strstr(name, ".so"))
               ? BACKED_BY_OUR_LIBRARY
               : BACKED_BY_FILE;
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
    line += strspn(line, " ");
    mapping.inode = strtoull(line + strcspn(line, " "), &line, 10);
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
        } else if ((value = after_prefix(line, "Rss:"))) {
            mapping.resident = proc_kibibytes(value);
        } else if ((value = after_prefix(line, "Anonymous:"))) {
            mapping.anonymous = proc_kibibytes(value);
        } else if ((value = after_prefix(line, "Shared_Clean:")) ||
                   (value = after_prefix(line, "Shared_Dirty:"))) {
            mapping.shared += proc_kibibytes(value);
        } else if ((value = after_prefix(line, "Swap:"))) {
            mapping.swapped = proc_kibibytes(value);
        } else if ((value = after_prefix(line, "Private_Hugetlb:"))) {
            mapping.anonymous += proc_kibibytes(value);
        } else if ((mapping.flags = after_prefix(line, "VmFlags:"))) {
            visit(context, &mapping);
        }
    }
    free(heading);
    free(line);
    return !ferror(listing) && saw_control;
}

void listing_each_briefly(uint32_t id, void (*visit)(void *context, const struct mapping *mapping),
                          void *context)
{
    FILE *listing = proc_open(id, "maps");
    if (!listing)
        return;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, listing) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        struct mapping mapping = begin_mapping(NULL, line);
        visit(context, &mapping);
    }
    free(line);
    fclose(listing);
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
