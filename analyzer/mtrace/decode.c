/* Decodes protocol versions 1 and 2. */
#include "analyzer/mtrace/wire.h"

#include <endian.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Reading past the end gives zeros and sets `overrun`. */
struct cursor {
    struct mtrace_bytes in;
    size_t offset;
    bool overrun;
};

static struct mtrace_bytes take_bytes(struct cursor *cursor, size_t length)
{
    if (length > cursor->in.length - cursor->offset) {
        cursor->overrun = true;
        length = 0;
    }
    struct mtrace_bytes bytes = {cursor->in.data + cursor->offset, length};
    cursor->offset += length;
    return bytes;
}

/* `width` is 1 to 8. */
static inline uint64_t take_number(struct cursor *cursor, size_t width)
{
    uint64_t value = 0;
    if (cursor->in.length - cursor->offset >= sizeof value) {
        memcpy(&value, cursor->in.data + cursor->offset, sizeof value);
        cursor->offset += width;
        return be64toh(value) >> (64 - 8 * width);
    }
    struct mtrace_bytes bytes = take_bytes(cursor, width);
    for (size_t i = 0; i < bytes.length; i++)
        value = value << 8 | bytes.data[i];
    return value;
}

static struct mtrace_bytes take_string(struct cursor *cursor)
{
    return take_bytes(cursor, take_number(cursor, 1));
}

static struct mtrace_bytes take_rest(struct cursor *cursor)
{
    return take_bytes(cursor, cursor->in.length - cursor->offset);
}

__attribute__((format(printf, 2, 3))) static enum mtrace_status
refuse(struct mtrace_decoder *decoder, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(decoder->cause, sizeof decoder->cause, format, arguments);
    va_end(arguments);
    return MTRACE_BAD;
}

static enum mtrace_status finish(struct mtrace_decoder *decoder, const struct cursor *cursor)
{
    decoder->used = cursor->offset;
    return cursor->overrun ? MTRACE_SHORT : MTRACE_WHOLE;
}

static enum mtrace_status decode_prolog_v2(struct mtrace_decoder *decoder, struct cursor *outer,
                                           struct mtrace_prolog *prolog)
{
    uint32_t length = take_number(outer, 4);
    if (outer->overrun)
        return MTRACE_SHORT;
    if (length < 4 || length > MTRACE_MAX_PROLOG_SIZE)
        return refuse(decoder, "impossible prolog length %" PRIu32, length);
    struct cursor cursor = {.in = take_bytes(outer, length - 4)};
    prolog->flags = take_number(&cursor, 4);
    prolog->segment_id = take_number(&cursor, 2);
    prolog->highest_allocator = take_number(&cursor, 2);
    prolog->highest_type = take_number(&cursor, 2);
    prolog->start_gigaseconds = take_number(&cursor, 4);
    prolog->start_seconds = take_number(&cursor, 4);
    prolog->start_microseconds = take_number(&cursor, 4);
    prolog->node = take_string(&cursor);
    prolog->host = take_string(&cursor);
    prolog->pid = take_string(&cursor);
    prolog->surplus = take_rest(&cursor);
    if (cursor.overrun && !outer->overrun)
        return refuse(decoder, "impossible prolog length %" PRIu32 ": its fields need more",
                      length);
    return finish(decoder, outer);
}

enum mtrace_status mtrace_decode_prolog(struct mtrace_decoder *decoder, struct mtrace_bytes in,
                                        struct mtrace_prolog *prolog)
{
    const uint32_t start_word = htobe32(MTRACE_START_WORD);
    decoder->used = 0;
    if (memcmp(in.data, &start_word, in.length < 4 ? in.length : 4) != 0)
        return refuse(decoder, "wrong start word: not a memory trace of an Erlang VM or of glibc");

    struct cursor cursor = {.in = in};
    take_bytes(&cursor, 4);
    *prolog = (struct mtrace_prolog){.major = take_number(&cursor, 4)};
    if (cursor.overrun)
        return MTRACE_SHORT;
    decoder->used = 4;
    if (prolog->major != 1 && prolog->major != 2)
        return refuse(decoder, "unknown protocol version %" PRIu32 " (known: 1 and 2)",
                      prolog->major);
    decoder->major = prolog->major;
    prolog->minor = take_number(&cursor, 4);
    decoder->used = cursor.offset;
    if (prolog->major == 2)
        return decode_prolog_v2(decoder, &cursor, prolog);

    prolog->flags = take_number(&cursor, 4);
    take_bytes(&cursor, 4);
    prolog->highest_allocator = take_number(&cursor, 2);
    prolog->highest_type = take_number(&cursor, 2);
    return finish(decoder, &cursor);
}

#define V1_TAG_BITS 4
#define V1_TAG_MASK 15

static enum mtrace_status decode_row_v1(struct mtrace_decoder *decoder, struct cursor *cursor,
                                        struct mtrace_row *row)
{
    unsigned tag = take_number(cursor, 2) & V1_TAG_MASK;
    if (tag != MTRACE_ROW_ALLOCATOR && tag != MTRACE_ROW_TYPE) {
        cursor->offset = 0;
        return finish(decoder, cursor);
    }
    row->tag = tag;
    row->index = take_number(cursor, 2);
    row->name = take_string(cursor);
    if (tag == MTRACE_ROW_TYPE)
        row->allocator = take_number(cursor, 2);
    return finish(decoder, cursor);
}

enum mtrace_status mtrace_decode_row(struct mtrace_decoder *decoder, struct mtrace_bytes in,
                                     struct mtrace_row *row)
{
    struct cursor outer = {.in = in};
    *row = (struct mtrace_row){.tag = MTRACE_ROW_END};
    decoder->used = 0;
    if (decoder->major == 1)
        return decode_row_v1(decoder, &outer, row);

    row->tag = take_number(&outer, 1);
    unsigned length = take_number(&outer, 2);
    if (outer.overrun)
        return MTRACE_SHORT;
    if (length < 3)
        return refuse(decoder, "impossible length %u of a table entry", length);
    struct cursor cursor = {.in = take_bytes(&outer, length - 3)};
    if (row->tag == MTRACE_ROW_ALLOCATOR || row->tag == MTRACE_ROW_TYPE) {
        row->flags = take_number(&cursor, 2);
        row->index = take_number(&cursor, 2);
        row->name = take_string(&cursor);
    }
    if (row->tag == MTRACE_ROW_ALLOCATOR)
        row->providers = take_bytes(&cursor, 2 * take_number(&cursor, 1));
    if (row->tag == MTRACE_ROW_TYPE)
        row->allocator = take_number(&cursor, 2);
    row->surplus = take_rest(&cursor);
    if (cursor.overrun && !outer.overrun)
        return refuse(decoder, "impossible length %u of a table entry: its fields need more",
                      length);
    return finish(decoder, &outer);
}

static inline enum mtrace_status decode_fields(struct mtrace_decoder *decoder,
                                               struct cursor *cursor, unsigned fields,
                                               struct mtrace_entry *entry)
{
    unsigned widths = entry->widths;
    for (; fields; fields &= fields - 1) {
        enum mtrace_field field = __builtin_ctz(fields);
        unsigned bits = mtrace_width_bits(field);
        entry->field[field] = take_number(cursor, (widths & ((1u << bits) - 1)) + 1);
        widths >>= bits;
    }
    if (cursor->overrun)
        return MTRACE_SHORT;

    uint64_t dt = entry->field[MTRACE_DT];
    uint64_t fraction = dt & ((1u << MTRACE_DT_SECONDS_SHIFT) - 1);
    entry->field[MTRACE_DT] = (dt >> MTRACE_DT_SECONDS_SHIFT) * MTRACE_MICROSECONDS + fraction;
    fraction += entry->field[MTRACE_USECS];
    if (fraction >= MTRACE_MICROSECONDS)
        return refuse(decoder, "impossible time: %" PRIu64 " microseconds", fraction);
    return finish(decoder, cursor);
}

static enum mtrace_status decode_entry_v1(struct mtrace_decoder *decoder, struct cursor *cursor,
                                          struct mtrace_entry *entry)
{
    enum { FIRST_TAG = 3, REALLOC_IN_PLACE = 6, LAST_TAG = 10 };
    static const struct {
        uint8_t tag;
        uint16_t lacks;
    } meanings[] = {
        {MTRACE_ALLOC, 0},
        {MTRACE_REALLOC, MTRACE_FIELD(OLD)},
        {MTRACE_REALLOC, MTRACE_FIELD(TYPE)},
        {MTRACE_REALLOC, MTRACE_FIELD(TYPE) | MTRACE_FIELD(OLD)},
        {MTRACE_FREE, MTRACE_FIELD(TYPE)},
        {MTRACE_TIME_INC, 0},
        {MTRACE_STOP, 0},
        {MTRACE_EXIT, 0},
    };
    unsigned word = take_number(cursor, 2);
    unsigned tag = word & V1_TAG_MASK;
    if (cursor->overrun)
        return MTRACE_SHORT;
    if (tag < FIRST_TAG || tag > LAST_TAG)
        return refuse(decoder, "unknown tag %u", tag);

    unsigned lacks = meanings[tag - FIRST_TAG].lacks;
    entry->tag = meanings[tag - FIRST_TAG].tag;
    entry->untyped = lacks & MTRACE_FIELD(TYPE);
    entry->widths = word >> V1_TAG_BITS;
    enum mtrace_status status =
        decode_fields(decoder, cursor, mtrace_fields_of(entry->tag) & ~lacks, entry);
    if (tag == REALLOC_IN_PLACE)
        entry->field[MTRACE_OLD] = entry->field[MTRACE_NEW];
    return status;
}

enum mtrace_status mtrace_decode_entry(struct mtrace_decoder *decoder, struct mtrace_bytes in,
                                       struct mtrace_entry *entry)
{
    struct cursor cursor = {.in = in};
    memset(entry->field, 0, sizeof entry->field);
    entry->untyped = false;
    decoder->used = 0;
    if (decoder->major == 1)
        return decode_entry_v1(decoder, &cursor, entry);

    entry->tag = take_number(&cursor, 1);
    if (entry->tag > MTRACE_EXTENSION)
        return refuse(decoder, "unknown tag %u", entry->tag);
    entry->widths = take_number(&cursor, 2);
    if (cursor.overrun)
        return MTRACE_SHORT;
    if (entry->tag != MTRACE_EXTENSION)
        return decode_fields(decoder, &cursor, mtrace_fields_of(entry->tag), entry);

    if (entry->widths <= MTRACE_EXTENSION_HEAD)
        return refuse(decoder, "impossible length %u of an extension entry", entry->widths);
    entry->extension = take_bytes(&cursor, entry->widths - MTRACE_EXTENSION_HEAD);
    return finish(decoder, &cursor);
}
