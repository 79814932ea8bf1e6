/* Text that is written to memory. */
#pragma once

#include <stdio.h>

struct buffer {
    FILE *file;
    struct buffer_text *text;
    char *data; /* after buffer_close; ends in a NUL, and the caller frees it */
    size_t size;
};

FILE *buffer_open(struct buffer *buffer);
void buffer_close(struct buffer *buffer);
