#include "testsuite/fuzz/bundle.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#define MARK "\n=== "
#define CHILD "_f1.er/"

enum { MAX_PARTS = 64, MAX_OFFSET = 4 << 20 };

struct part {
    char name[32];
    uint64_t offset;
    size_t start, size; /* in the bundle */
};

/* No name leads out of the experiment. */
static bool read_heading(const uint8_t *line, size_t length, struct part *part)
{
    char text[sizeof part->name] = "";
    memcpy(text, line, MIN(length, sizeof text - 1));
    char *space = strchr(text, ' ');
    if (!space)
        return false;
    *space = '\0';
    memcpy(part->name, text, sizeof text);
    part->offset = strtoull(space + 1, NULL, 10);
    const char *file = text + (strncmp(text, CHILD, strlen(CHILD)) == 0 ? strlen(CHILD) : 0);
    return *file >= 'a' && !strchr(file, '/') && part->offset <= MAX_OFFSET;
}

static size_t split(const uint8_t *data, size_t size, struct part parts[MAX_PARTS])
{
    const uint8_t *end = data + size, *mark = memmem(data, size, MARK, strlen(MARK));
    size_t count = 0;
    while (mark && count < MAX_PARTS) {
        const uint8_t *line = mark + strlen(MARK), *body = memchr(line, '\n', (size_t)(end - line));
        if (!body)
            break;
        body++;
        mark = memmem(body, (size_t)(end - body), MARK, strlen(MARK));
        parts[count].start = (size_t)(body - data);
        parts[count].size = (size_t)((mark ? mark : end) - body);
        count += read_heading(line, (size_t)(body - line), &parts[count]);
    }
    return count;
}

void bundle_extract(const uint8_t *data, size_t size)
{
    struct part parts[MAX_PARTS];
    fuzz_start_afresh();
    mkdir(BUNDLE_EXPERIMENT, 0777);
    for (size_t i = 0, count = split(data, size, parts); i < count; i++) {
        char path[sizeof BUNDLE_EXPERIMENT + sizeof parts->name];
        snprintf(path, sizeof path, BUNDLE_EXPERIMENT "/%.31s", parts[i].name);
        if (strchr(parts[i].name, '/'))
            mkdir(BUNDLE_EXPERIMENT "/" CHILD, 0777);
        fuzz_write(path, data + parts[i].start, parts[i].size, parts[i].offset);
    }
}

static bool is_listed(const struct part *part, const char *const *names)
{
    while (*names && strcmp(*names, basename(part->name)) != 0)
        names++;
    return *names;
}

size_t bundle_mutate(uint8_t *data, size_t size, size_t max_size, unsigned seed,
                     const char *const *names)
{
    struct part parts[MAX_PARTS];
    size_t listed = 0;
    /* A part of one byte only gives a file its length. */
    for (size_t i = 0, count = split(data, size, parts); i < count; i++)
        if (is_listed(&parts[i], names) && parts[i].size > 1)
            parts[listed++] = parts[i];
    if (!listed || size > max_size)
        return LLVMFuzzerMutate(data, size, max_size);
    const struct part *part = &parts[seed % listed];
    size_t tail = size - part->start - part->size, room = max_size - part->start - tail;
    uint8_t *body = data + part->start;
    memmove(body + room, body + part->size, tail);
    size_t new_size = LLVMFuzzerMutate(body, part->size, room);
    memmove(body + new_size, body + room, tail);
    return part->start + new_size + tail;
}
