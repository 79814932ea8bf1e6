#include "analyzer/mtrace/input.h"

#include "experiments/base/interrupt.h"
#include "experiments/base/memory.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

/* Moves bytes from `raw` to `out`. Returns what is wrong with them, or NULL. */
typedef const char *unpacker(struct mtrace_source *source, ZSTD_outBuffer *out);

struct mtrace_source {
    int descriptor;
    enum mtrace_input_end end; /* of the raw bytes */
    const char *cause;
    unpacker *unpack;
    bool in_frame; /* the compressed data must not end here */
    z_stream gzip;
    ZSTD_DStream *zstd;
    ZSTD_inBuffer raw;
    uint8_t raw_bytes[MTRACE_INPUT_WINDOW];
    uint8_t window[MTRACE_INPUT_WINDOW];
};

static void end_source(struct mtrace_source *source, enum mtrace_input_end end, const char *cause)
{
    source->end = end;
    source->cause = cause;
}

static void read_raw(struct mtrace_source *source)
{
    if (source->raw.pos == source->raw.size)
        source->raw.pos = source->raw.size = 0;
    if (!interrupt_wait(source->descriptor, POLLIN, -1)) {
        end_source(source, MTRACE_INPUT_BROKEN_OFF, "the import was interrupted");
        /* What has already arrived is still taken. */
        if (poll(&(struct pollfd){source->descriptor, POLLIN, 0}, 1, 0) <= 0)
            return;
    }
    ssize_t length = read(source->descriptor, source->raw_bytes + source->raw.size,
                          sizeof source->raw_bytes - source->raw.size);
    if (length > 0)
        source->raw.size += length;
    else if (length == 0)
        end_source(source, MTRACE_INPUT_COMPLETE, NULL);
    else if (errno == ECONNRESET || errno == ETIMEDOUT)
        end_source(source, MTRACE_INPUT_BROKEN_OFF, "the connection was lost");
    else if (errno != EINTR && errno != EAGAIN)
        end_source(source, MTRACE_INPUT_FAILED, strerror(errno));
}

static const char *unpack_plain(struct mtrace_source *source, ZSTD_outBuffer *out)
{
    size_t length = source->raw.size - source->raw.pos;
    if (length > out->size)
        length = out->size;
    memcpy(out->dst, source->raw_bytes + source->raw.pos, length);
    source->raw.pos += length;
    out->pos = length;
    return NULL;
}

static const char *unpack_gzip(struct mtrace_source *source, ZSTD_outBuffer *out)
{
    z_stream *gzip = &source->gzip;
    gzip->next_in = source->raw_bytes + source->raw.pos;
    gzip->avail_in = source->raw.size - source->raw.pos;
    gzip->next_out = out->dst;
    gzip->avail_out = out->size;
    int result = inflate(gzip, Z_NO_FLUSH);
    source->raw.pos = source->raw.size - gzip->avail_in;
    out->pos = out->size - gzip->avail_out;
    source->in_frame = result != Z_STREAM_END;
    if (result == Z_STREAM_END) /* another member may follow */
        result = inflateReset(gzip);
    return result == Z_OK || result == Z_BUF_ERROR ? NULL : "the gzip data is damaged";
}

static const char *unpack_zstd(struct mtrace_source *source, ZSTD_outBuffer *out)
{
    size_t result = ZSTD_decompressStream(source->zstd, out, &source->raw);
    source->in_frame = result != 0;
    return ZSTD_isError(result) ? "the zstd data is damaged, or needs a window over 128 MiB" : NULL;
}

static bool starts_with(const struct mtrace_source *source, size_t offset, const char *magic)
{
    return source->raw.size >= offset + strlen(magic) &&
           memcmp(source->raw_bytes + offset, magic, strlen(magic)) == 0;
}

static unpacker *choose_unpacker(struct mtrace_source *source)
{
    enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS };
    while (source->raw.size < 4 && source->end == MTRACE_INPUT_OPEN)
        read_raw(source);
    if (starts_with(source, 0, "\x1f\x8b")) {
        if (inflateInit2(&source->gzip, GZIP_WINDOW_BITS) != Z_OK)
            mem_exhausted();
        return unpack_gzip;
    }
    /* A frame, or a skippable one, with which pzstd begins. */
    if (starts_with(source, 0, "\x28\xb5\x2f\xfd") || starts_with(source, 1, "\x2a\x4d\x18")) {
        if (!(source->zstd = ZSTD_createDStream()))
            mem_exhausted();
        return unpack_zstd;
    }
    return unpack_plain;
}

void mtrace_input_init(struct mtrace_input *input, int descriptor, const char *name)
{
    struct mtrace_source *source = mem_zeroed(1, sizeof *source);
    source->descriptor = descriptor;
    source->raw.src = source->raw_bytes;
    source->unpack = choose_unpacker(source);
    *input = (struct mtrace_input){.name = name, .view.data = source->window, .source = source};
    struct stat status = {0};
    fstat(descriptor, &status);
    input->modified = S_ISREG(status.st_mode) ? status.st_mtime : 0;
    input->is_socket = S_ISSOCK(status.st_mode);
}

void mtrace_input_deinit(struct mtrace_input *input)
{
    if (input->source->unpack == unpack_gzip)
        inflateEnd(&input->source->gzip);
    ZSTD_freeDStream(input->source->zstd);
    free(input->source);
}

bool mtrace_input_more(struct mtrace_input *input)
{
    struct mtrace_source *source = input->source;
    size_t kept = input->view.length;
    input->view.data = memmove(source->window, input->view.data, kept);
    ZSTD_outBuffer out = {source->window + kept, sizeof source->window - kept, 0};
    while (input->end == MTRACE_INPUT_OPEN) {
        if (source->raw.pos < source->raw.size || source->in_frame)
            input->cause = source->unpack(source, &out);
        if (input->cause)
            input->end = MTRACE_INPUT_FAILED;
        if (out.pos || input->cause)
            break;
        if (source->raw.pos < source->raw.size)
            continue;
        if (source->end == MTRACE_INPUT_COMPLETE && source->in_frame)
            end_source(source, MTRACE_INPUT_BROKEN_OFF, "the compressed data is cut short");
        input->end = source->end;
        input->cause = source->cause;
        if (source->end == MTRACE_INPUT_OPEN)
            read_raw(source);
    }
    input->view.length += out.pos;
    return out.pos != 0;
}
