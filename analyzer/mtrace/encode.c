/* Encodes protocol version 2. */
#include "analyzer/mtrace/wire.h"

#include <endian.h>
#include <string.h>

/* What does not fit, or is out of range, sets `failed`. */
struct sink {
    uint8_t *out;
    size_t length;
    bool failed;
};

static void put_bytes(struct sink *sink, struct mtrace_bytes bytes)
{
    if (bytes.length > MTRACE_MAX_PART_SIZE - sink->length) {
        sink->failed = true;
    } else if (bytes.length) {
        memcpy(sink->out + sink->length, bytes.data, bytes.length);
        sink->length += bytes.length;
    }
}

static inline unsigned least_width(uint64_t value)
{
    return (71 - __builtin_clzll(value | 1)) / 8;
}

/* `width` is 1 to 8. Numbers come long before the end of `out`, so a whole word can be stored. */
static inline void put_number(struct sink *sink, uint64_t value, unsigned width)
{
    uint64_t word = htobe64(value << (64 - 8 * width));
    memcpy(sink->out + sink->length, &word, sizeof word);
    sink->length += width;
    sink->failed |= least_width(value) > width;
}

/* A count of `unit`-byte items, then the items. */
static void put_counted(struct sink *sink, struct mtrace_bytes bytes, size_t unit)
{
    put_number(sink, bytes.length / unit, 1);
    sink->failed |= bytes.length % unit != 0;
    if (!sink->failed)
        put_bytes(sink, bytes);
}

/* Fills in a length field, which counts from `start`, and gives the encoder's result. */
static size_t close_part(struct sink *sink, size_t start, size_t field_offset, unsigned width)
{
    uint64_t length = sink->length - start;
    for (unsigned i = 0; i < width; i++)
        sink->out[field_offset + i] = length >> 8 * (width - 1 - i);
    return sink->failed || least_width(length) > width ? 0 : sink->length;
}

size_t mtrace_encode_prolog(uint8_t *out, const struct mtrace_prolog *prolog)
{
    struct sink sink = {.out = out};
    put_number(&sink, MTRACE_START_WORD, 4);
    put_number(&sink, 2, 4);
    put_number(&sink, prolog->major == 2 ? prolog->minor : 0, 4);
    size_t start = sink.length;
    put_number(&sink, 0, 4);
    put_number(&sink, prolog->flags, 4);
    put_number(&sink, prolog->segment_id, 2);
    put_number(&sink, prolog->highest_allocator, 2);
    put_number(&sink, prolog->highest_type, 2);
    put_number(&sink, prolog->start_gigaseconds, 4);
    put_number(&sink, prolog->start_seconds, 4);
    put_number(&sink, prolog->start_microseconds, 4);
    put_counted(&sink, prolog->node, 1);
    put_counted(&sink, prolog->host, 1);
    put_counted(&sink, prolog->pid, 1);
    put_bytes(&sink, prolog->surplus);
    return close_part(&sink, start, start, 4);
}

size_t mtrace_encode_row(uint8_t *out, const struct mtrace_row *row)
{
    struct sink sink = {.out = out};
    put_number(&sink, row->tag, 1);
    put_number(&sink, 0, 2);
    if (row->tag == MTRACE_ROW_ALLOCATOR || row->tag == MTRACE_ROW_TYPE) {
        put_number(&sink, row->flags, 2);
        put_number(&sink, row->index, 2);
        put_counted(&sink, row->name, 1);
    }
    if (row->tag == MTRACE_ROW_ALLOCATOR)
        put_counted(&sink, row->providers, 2);
    if (row->tag == MTRACE_ROW_TYPE)
        put_number(&sink, row->allocator, 2);
    put_bytes(&sink, row->surplus);
    return close_part(&sink, 0, 1, 2);
}

static inline uint64_t wire_value(const struct mtrace_entry *entry, enum mtrace_field field)
{
    uint64_t value = entry->field[field];
    if (field != MTRACE_DT || value < MTRACE_MICROSECONDS)
        return value;
    return value / MTRACE_MICROSECONDS << MTRACE_DT_SECONDS_SHIFT | value % MTRACE_MICROSECONDS;
}

uint16_t mtrace_least_widths(const struct mtrace_entry *entry)
{
    unsigned widths = 0, shift = 0;
    for (unsigned fields = mtrace_fields_of(entry->tag); fields; fields &= fields - 1) {
        enum mtrace_field field = __builtin_ctz(fields);
        widths |= (least_width(wire_value(entry, field)) - 1) << shift;
        shift += mtrace_width_bits(field);
    }
    return widths;
}

size_t mtrace_encode_entry(uint8_t *out, const struct mtrace_entry *entry)
{
    struct sink sink = {.out = out};
    unsigned widths = entry->widths;
    put_number(&sink, entry->tag, 1);
    put_number(&sink, widths, 2);
    if (entry->tag == MTRACE_EXTENSION) {
        put_bytes(&sink, entry->extension);
        return entry->extension.length ? close_part(&sink, 0, 1, 2) : 0;
    }
    for (unsigned fields = mtrace_fields_of(entry->tag); fields; fields &= fields - 1) {
        enum mtrace_field field = __builtin_ctz(fields);
        unsigned bits = mtrace_width_bits(field);
        put_number(&sink, wire_value(entry, field), (widths & ((1u << bits) - 1)) + 1);
        widths >>= bits;
    }
    return sink.failed ? 0 : sink.length;
}
