#include "libcollector/collect/watch/roster.h"

#include "experiments/edit/files.h"
#include "experiments/format/layout.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void roster_open(struct roster *roster, int top)
{
    *roster = (struct roster){.file = exp_open_regular(top, EXP_ROSTER_FILE, O_RDONLY)};
}

void roster_close(struct roster *roster)
{
    exp_close_file(roster->file);
    string_set_clear(&roster->seen);
}

static char *buffered_line(struct roster *roster)
{
    char *line = roster->buffer + roster->used;
    char *end = memchr(line, '\n', roster->length - roster->used);
    if (!end)
        return NULL;
    *end = '\0';
    roster->used = (size_t)(end + 1 - roster->buffer);
    return line;
}

static char *next_line(struct roster *roster)
{
    char *line = buffered_line(roster);
    if (line)
        return line;
    bool is_endless = roster->used == 0 && roster->length == sizeof roster->buffer;
    roster->offset += is_endless ? roster->length : roster->used;
    ssize_t length =
        pread(roster->file, roster->buffer, sizeof roster->buffer, (off_t)roster->offset);
    roster->length = length > 0 ? (size_t)length : 0;
    roster->used = 0;
    return buffered_line(roster);
}

static bool parse_line(const char *line, struct roster_entry *entry)
{
    char *rest;
    entry->number_in_proc = 0;
    entry->pid = (uint32_t)strtoul(line, &rest, 10);
    if (rest == line || *rest++ != ' ' || (*rest && *rest != '_') || strchr(rest, '/') ||
        strlen(rest) + strlen(EXP_SUFFIX) > NAME_MAX)
        return false;
    snprintf(entry->lineage, sizeof entry->lineage, "%s", rest);
    snprintf(entry->directory, sizeof entry->directory, "%s%s", rest, *rest ? EXP_SUFFIX : ".");
    return true;
}

static bool is_new(struct roster *roster, const char *lineage)
{
    size_t known = roster->seen.list.count;
    return string_set_add(&roster->seen, lineage) == known;
}

bool roster_next(struct roster *roster, struct roster_entry *entry)
{
    for (const char *line; (line = next_line(roster));)
        if (parse_line(line, entry) && is_new(roster, entry->lineage))
            return true;
    return false;
}
