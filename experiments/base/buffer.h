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
