#include "analyzer/profile/buffer.h"

#include "analyzer/support/text.h"
#include "experiments/read/memory.h"

#include <string.h>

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

char *escaped_text(const char *text, const char *reserved)
{
    char *result = mem_zeroed(strlen(text) + 1, strlen("\\xHH")), *end = result;
    while (*text) {
        size_t length = strchr(reserved, *text) ? 0 : text_printable_length(text);
        if (length)
            end = mempcpy(end, text, length);
        else
            end += sprintf(end, "\\x%02x", (uint8_t)*text);
        text += length ? length : 1;
    }
    return result;
}
