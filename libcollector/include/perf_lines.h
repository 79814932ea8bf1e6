/* Reads the text of a perf map, in pieces of any size: lines of `ADDRESS SIZE NAME`, with both
 * numbers in hex. Other lines are skipped, and a last one counts once its newline has come. */
#pragma once

#include "experiments/write/xml.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PERF_MAP_PATH_SIZE sizeof "/tmp/perf-4294967295.map"

static inline void perf_map_spell_path(char path[PERF_MAP_PATH_SIZE], uint64_t pid)
{
    struct exp_text text = exp_text_in(path, PERF_MAP_PATH_SIZE);
    exp_text_add(&text, "/tmp/perf-");
    exp_text_add_number(&text, pid, 10, 1);
    exp_text_add(&text, ".map");
}

/* Starts zeroed. A longer line loses the end of its name. */
struct perf_lines {
    size_t length;
    char line[4096];
};

typedef void perf_line_handler(uintptr_t address, size_t size, const char *name);

static inline int perf_lines_digit(char letter)
{
    if (letter >= '0' && letter <= '9')
        return letter - '0';
    letter |= 'a' - 'A';
    return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : -1;
}

/* Takes a number and the blanks after it. Not by strtoul, which may set errno. */
static inline bool perf_lines_number(const char **text, uint64_t *value)
{
    const char *start = *text + ((*text)[0] == '0' && (*text)[1] == 'x' ? 2 : 0), *end = start;
    for (*value = 0; perf_lines_digit(*end) >= 0; end++)
        *value = *value << 4 | (uint64_t)perf_lines_digit(*end);
    for (*text = end; **text == ' ' || **text == '\t';)
        ++*text;
    return end > start && end - start <= 2 * (ptrdiff_t)sizeof *value && *text > end;
}

static inline void perf_lines_feed(struct perf_lines *lines, const char *bytes, size_t count,
                                   perf_line_handler *handle)
{
    for (const char *end = bytes + count; bytes < end; bytes++) {
        if (*bytes != '\n') {
            if (lines->length + 1 < sizeof lines->line && *bytes != '\r')
                lines->line[lines->length++] = *bytes;
            continue;
        }
        lines->line[lines->length] = '\0';
        lines->length = 0;
        const char *text = lines->line;
        uint64_t address, size;
        if (perf_lines_number(&text, &address) && perf_lines_number(&text, &size) && size && *text)
            handle(address, size, text);
    }
}
