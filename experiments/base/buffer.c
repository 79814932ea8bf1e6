#include "experiments/base/buffer.h"

#include "experiments/base/memory.h"

#include <stdbool.h>

FILE *buffer_open(struct buffer *buffer)
{
    buffer->file = open_memstream(&buffer->data, &buffer->size);
    if (!buffer->file)
        mem_exhausted();
    return buffer->file;
}

void buffer_close(struct buffer *buffer)
{
    bool failed = ferror(buffer->file);
    if (fclose(buffer->file) != 0 || failed)
        mem_exhausted();
    buffer->file = NULL;
}
