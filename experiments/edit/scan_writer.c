#include "experiments/edit/scan_writer.h"

#include "experiments/base/memory.h"
#include "experiments/base/varint.h"
#include "experiments/edit/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <zstd.h>

enum { BUFFER_SIZE = 128 * 1024, POINTERS_AT_ONCE = 1024 };

struct exp_scan_writer {
    int file, error;
    uint64_t offset, size, room;
    uint64_t last_address, last_value;
    ZSTD_CCtx *compressor;
    uint8_t *next;
    uint8_t plain[BUFFER_SIZE], packed[BUFFER_SIZE];
};

struct exp_scan_writer *exp_scan_writer_create(int file, uint64_t offset, uint64_t room,
                                               bool is_large)
{
    struct exp_scan_writer *writer = mem_zeroed(1, sizeof *writer);
    writer->file = file;
    writer->offset = offset;
    writer->room = room;
    writer->next = writer->plain;
    if (!(writer->compressor = ZSTD_createCCtx()))
        mem_exhausted();
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_nbWorkers, is_large);
    return writer;
}

void exp_scan_writer_destroy(struct exp_scan_writer *writer)
{
    if (writer)
        ZSTD_freeCCtx(writer->compressor);
    free(writer);
}

static void flush(struct exp_scan_writer *writer, ZSTD_EndDirective directive)
{
    ZSTD_inBuffer input = {writer->plain, (size_t)(writer->next - writer->plain), 0};
    writer->next = writer->plain;
    for (bool has_more = true; has_more && !writer->error;) {
        ZSTD_outBuffer output = {writer->packed, sizeof writer->packed, 0};
        size_t left = ZSTD_compressStream2(writer->compressor, &output, &input, directive);
        if (ZSTD_isError(left))
            writer->error = ENOMEM;
        else if (output.pos > writer->room - writer->size)
            writer->error = EFBIG;
        else if (!exp_write_at(writer->file, output.dst, output.pos, writer->offset + writer->size))
            writer->error = errno;
        writer->size += output.pos;
        has_more = directive == ZSTD_e_end ? left != 0 : input.pos < input.size;
    }
}

static void make_room(struct exp_scan_writer *writer, size_t numbers)
{
    if (numbers * LONGEST_VARINT > (size_t)(writer->plain + BUFFER_SIZE - writer->next))
        flush(writer, ZSTD_e_continue);
}

static void put(struct exp_scan_writer *writer, uint64_t number)
{
    make_room(writer, 1);
    writer->next = varint_put(writer->next, number);
}

void exp_scan_write_layout(struct exp_scan_writer *writer, const struct exp_scan_layout *layout)
{
    put(writer, layout->object_count);
    for (size_t i = 0; i < layout->object_count; i++) {
        const struct exp_scan_object *object = &layout->objects[i];
        put(writer, strlen(object->path));
        for (const char *letter = object->path; *letter; letter++)
            put(writer, (unsigned char)*letter);
        put(writer, object->start);
        put(writer, object->bias);
        put(writer, object->file_size);
        put(writer, object->mtime);
    }
    put(writer, layout->region_count);
    for (uint64_t i = 0, end = 0; i < layout->region_count; i++) {
        const struct exp_scan_region *region = &layout->regions[i];
        put(writer, region->start - end);
        put(writer, region->size);
        put(writer, region->role);
        put(writer, region->owner);
        end = region->start + region->size;
    }
    put(writer, layout->loose_count);
    for (size_t i = 0; i < layout->loose_count; i++) {
        put(writer, layout->loose[i].value);
        put(writer, layout->loose[i].role);
        put(writer, layout->loose[i].owner);
    }
}

void exp_scan_write_block(struct exp_scan_writer *writer, const struct exp_stats_block *block)
{
    put(writer, block->time);
    put(writer, block->address);
    put(writer, block->size);
    put(writer, block->stack);
}

void exp_scan_end_blocks(struct exp_scan_writer *writer)
{
    put(writer, 0);
}

void exp_scan_write_pointers(struct exp_scan_writer *writer, uint64_t address,
                             const uint64_t *words, const uint16_t *positions, size_t count)
{
    uint64_t last_address = writer->last_address, last_value = writer->last_value;
    for (size_t i = 0; i < count;) {
        make_room(writer, 2 * (size_t)POINTERS_AT_ONCE);
        uint8_t *next = writer->next;
        for (size_t end = MIN(count, i + POINTERS_AT_ONCE); i < end; i++) {
            uint64_t here = address + positions[i] * sizeof *words, value = words[positions[i]];
            next = varint_put(next, (here - last_address) / sizeof *words);
            next = varint_put(next, zigzag(value - last_value));
            last_address = here;
            last_value = value;
        }
        writer->next = next;
    }
    writer->last_address = last_address;
    writer->last_value = last_value;
}

uint64_t exp_scan_writer_finish(struct exp_scan_writer *writer)
{
    put(writer, 0);
    flush(writer, ZSTD_e_end);
    return writer->error ? 0 : writer->size;
}

int exp_scan_writer_error(const struct exp_scan_writer *writer)
{
    return writer->error;
}
