/* Text that is written to memory. */
#pragma once

#include <stdio.h>

struct buffer {
    FILE *file;
    char *data; /* after buffer_close; ends in a NUL, and the caller frees it */
    size_t size;
};

/* The buffer must not move until it is closed. */
FILE *buffer_open(struct buffer *buffer);
void buffer_close(struct buffer *buffer);

/* Valid UTF-8 on one line: whatever is not printable, and each of `reserved`, becomes \xHH.
 * The caller frees it. */
char *escaped_text(const char *text, const char *reserved);
