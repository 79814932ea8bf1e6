#include "experiments/base/buffer.h"

#include "experiments/base/memory.h"

#include <stdlib.h>
#include <string.h>

/* On the heap, since exit() flushes a stream that mem_try() has left open. */
struct buffer_text {
    char *data;
    size_t size, room;
};

static ssize_t append(void *cookie, const char *bytes, size_t count)
{
    struct buffer_text *text = cookie;
    if (text->size + count > text->room) {
        size_t room = text->room + text->size + count;
        char *data = realloc(text->data, room);
        if (!data)
            return 0;
        text->data = data;
        text->room = room;
    }
    memcpy(text->data + text->size, bytes, count);
    text->size += count;
    return (ssize_t)count;
}

/* Not open_memstream(), which drops text without a sign when it cannot grow. */
FILE *buffer_open(struct buffer *buffer)
{
    buffer->text = mem_zeroed(1, sizeof *buffer->text);
    buffer->file = fopencookie(buffer->text, "w", (cookie_io_functions_t){.write = append});
    if (!buffer->file)
        mem_exhausted();
    return buffer->file;
}

void buffer_close(struct buffer *buffer)
{
    bool failed = fputc('\0', buffer->file) == EOF || ferror(buffer->file);
    if (fclose(buffer->file) != 0 || failed)
        mem_exhausted();
    struct buffer_text *text = buffer->text;
    *buffer = (struct buffer){.data = text->data, .size = text->size - 1};
    free(text);
}
