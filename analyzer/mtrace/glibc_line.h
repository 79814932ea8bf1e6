/* One line of the text log that glibc's mtrace() writes:  [@ CALLER] OPERATION ADDRESS [SIZE] */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum glibc_operation {
    GLIBC_REMARK = '=', /* `= Start`, `= End` or a blank line */
    GLIBC_ALLOC = '+',
    GLIBC_FREE = '-',
    GLIBC_REALLOC_FROM = '<',
    GLIBC_REALLOC_TO = '>',
    GLIBC_REALLOC_FAILED = '!',
};

struct glibc_line {
    enum glibc_operation operation;
    const char *caller; /* "" if there is none */
    uint64_t address, size;
};

/* `FILE:(SYMBOL+OFFSET)[ADDRESS]`; the strings are "" where they are left out. */
struct glibc_caller {
    const char *file, *symbol;
    uint64_t address;
    uint64_t offset; /* of the address from the symbol */
};

/* Both cut `text` into the strings that they give. */
bool glibc_parse_line(char *text, struct glibc_line *line);
struct glibc_caller glibc_parse_caller(char *text);
