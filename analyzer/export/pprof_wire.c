#include "analyzer/export/pprof_wire.h"

#include "experiments/base/memory.h"
#include "experiments/base/varint.h"

#include <string.h>
#include <sys/param.h>
#include <zlib.h>

enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };
enum { GZIP_WINDOW = MAX_WBITS + 16, GZIP_MEMORY_LEVEL = 8, GZIP_STEP = 1 << 16 };

static void reserve(struct message *message, size_t size)
{
    if (message->data && size <= message->capacity - message->size)
        return;
    message->capacity = 2 * (message->size + size);
    message->data = mem_resize(message->data, message->capacity, 1);
}

void message_varint(struct message *message, uint64_t value)
{
    reserve(message, LONGEST_VARINT);
    message->size = (size_t)(varint_put(message->data + message->size, value) - message->data);
}

void message_number(struct message *message, unsigned field, uint64_t value)
{
    message_varint(message, field << 3 | WIRE_VARINT);
    message_varint(message, value);
}

void message_bytes(struct message *message, unsigned field, const void *data, size_t size)
{
    message_varint(message, field << 3 | WIRE_BYTES);
    message_varint(message, size);
    reserve(message, size);
    if (size)
        memcpy(message->data + message->size, data, size);
    message->size += size;
}

void message_nest(struct message *message, unsigned field, struct message *inner)
{
    message_bytes(message, field, inner->data, inner->size);
    inner->size = 0;
}

void message_write_gzip(const struct message *message, FILE *file)
{
    z_stream stream = {.next_in = message->data};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        mem_exhausted();
    uint8_t output[GZIP_STEP];
    for (int status = Z_OK; status == Z_OK;) {
        size_t left = message->size - stream.total_in;
        stream.avail_in = (uInt)MIN(left, GZIP_STEP);
        stream.next_out = output;
        stream.avail_out = sizeof output;
        status = deflate(&stream, left <= GZIP_STEP ? Z_FINISH : Z_NO_FLUSH);
        fwrite(output, 1, sizeof output - stream.avail_out, file);
    }
    deflateEnd(&stream);
}
