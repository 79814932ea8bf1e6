/* The Erlang VM's memory trace, as it lies on the wire. Nothing here allocates or does I/O. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define MTRACE_START_WORD UINT32_C(0xfff04711)
#define MTRACE_MAX_PROLOG_SIZE 65535
/* No part of a stream is longer: a prolog with the three words before it. */
#define MTRACE_MAX_PART_SIZE (12 + MTRACE_MAX_PROLOG_SIZE)
#define MTRACE_MAX_NAME_LENGTH 255
#define MTRACE_INDEX_COUNT 65536
#define MTRACE_MICROSECONDS 1000000
/* The tag and the length, which that length includes. */
#define MTRACE_EXTENSION_HEAD 3
/* The longest gap that `dt` holds, in microseconds. */
#define MTRACE_MAX_DT (UINT64_C(4096) * MTRACE_MICROSECONDS - 1)

/* Borrowed from whatever was decoded. */
struct mtrace_bytes {
    const uint8_t *data;
    size_t length;
};

static inline struct mtrace_bytes mtrace_bytes_of(const char *string)
{
    return (struct mtrace_bytes){(const uint8_t *)string, strlen(string)};
}

enum mtrace_flag {
    MTRACE_FLAG_64_BIT = 1,
    MTRACE_FLAG_CARRIERS = 2,
    MTRACE_FLAG_SEGMENT_CARRIERS = 4,
};

struct mtrace_prolog {
    uint32_t major, minor;
    uint32_t flags;
    uint16_t segment_id;
    uint16_t highest_allocator;
    uint16_t highest_type;
    uint32_t start_gigaseconds, start_seconds, start_microseconds;
    struct mtrace_bytes node, host, pid;
    struct mtrace_bytes surplus;
};

enum mtrace_row_tag { MTRACE_ROW_END, MTRACE_ROW_ALLOCATOR, MTRACE_ROW_TYPE };
#define MTRACE_ALLOCATOR_REPORTS_CARRIERS 1

/* A table entry of the header. One with an unknown tag is all surplus. */
struct mtrace_row {
    uint8_t tag;
    uint16_t flags;
    uint16_t index;
    struct mtrace_bytes name;
    uint16_t allocator;            /* of a block type */
    struct mtrace_bytes providers; /* of an allocator: big-endian u16s */
    struct mtrace_bytes surplus;
};

enum mtrace_tag {
    MTRACE_EXIT,
    MTRACE_STOP,
    MTRACE_ALLOC,
    MTRACE_REALLOC,
    MTRACE_FREE,
    MTRACE_CARRIER_ALLOC,
    MTRACE_CARRIER_REALLOC,
    MTRACE_CARRIER_FREE,
    MTRACE_TIME_INC,
    MTRACE_EXTENSION,
};

/* Every entry lists its fields in this order. */
enum mtrace_field {
    MTRACE_PROVIDER,
    MTRACE_USER,
    MTRACE_TYPE,
    MTRACE_NEW,
    MTRACE_OLD,
    MTRACE_SIZE,
    MTRACE_STATUS,
    MTRACE_SECS,
    MTRACE_USECS,
    MTRACE_DT,
    MTRACE_FIELD_COUNT
};

/* A body entry, in version 2's terms. Fields that its tag lacks are 0. */
struct mtrace_entry {
    uint8_t tag;
    bool untyped; /* version 1 names no type in a free, or in the realloc of a block */
    uint16_t widths;
    uint64_t field[MTRACE_FIELD_COUNT]; /* MTRACE_DT is in plain microseconds */
    struct mtrace_bytes extension;      /* subtag and payload */
};

static inline bool mtrace_is_block(enum mtrace_tag tag)
{
    return tag >= MTRACE_ALLOC && tag <= MTRACE_FREE;
}

static inline bool mtrace_is_carrier(enum mtrace_tag tag)
{
    return tag >= MTRACE_CARRIER_ALLOC && tag <= MTRACE_CARRIER_FREE;
}

#define MTRACE_FIELD(name) (1u << MTRACE_##name)

/* The set of fields of each tag below MTRACE_EXTENSION. */
static inline unsigned mtrace_fields_of(enum mtrace_tag tag)
{
    enum {
        TIMED = MTRACE_FIELD(DT),
        BLOCK = MTRACE_FIELD(TYPE) | TIMED,
        CARRIER = MTRACE_FIELD(PROVIDER) | MTRACE_FIELD(USER) | TIMED,
        ACQUIRES = MTRACE_FIELD(NEW) | MTRACE_FIELD(SIZE),
        RELEASES = MTRACE_FIELD(OLD),
    };
    static const uint16_t fields[] = {
        [MTRACE_EXIT] = MTRACE_FIELD(STATUS) | TIMED,
        [MTRACE_STOP] = TIMED,
        [MTRACE_ALLOC] = BLOCK | ACQUIRES,
        [MTRACE_REALLOC] = BLOCK | ACQUIRES | RELEASES,
        [MTRACE_FREE] = BLOCK | RELEASES,
        [MTRACE_CARRIER_ALLOC] = CARRIER | ACQUIRES,
        [MTRACE_CARRIER_REALLOC] = CARRIER | ACQUIRES | RELEASES,
        [MTRACE_CARRIER_FREE] = CARRIER | RELEASES,
        [MTRACE_TIME_INC] = MTRACE_FIELD(SECS) | MTRACE_FIELD(USECS),
    };
    return fields[tag];
}

/* How many bits of the width word a field takes. */
static inline unsigned mtrace_width_bits(enum mtrace_field field)
{
    return field <= MTRACE_TYPE ? 1 : field <= MTRACE_SIZE ? 3 : 2;
}

#define MTRACE_DT_SECONDS_SHIFT 20

/* Decoding. Each call reads one part from the start of `in`. */

enum mtrace_status {
    MTRACE_WHOLE,
    MTRACE_SHORT, /* call again with more bytes */
    MTRACE_BAD,
};

struct mtrace_decoder {
    uint32_t major; /* set by mtrace_decode_prolog */
    size_t used;    /* the length of a whole part; the offset of the fault in a bad one */
    char cause[96]; /* after MTRACE_BAD */
};

enum mtrace_status mtrace_decode_prolog(struct mtrace_decoder *decoder, struct mtrace_bytes in,
                                        struct mtrace_prolog *prolog);
/* Version 1 has no end row: its first body entry gives one of length 0. */
enum mtrace_status mtrace_decode_row(struct mtrace_decoder *decoder, struct mtrace_bytes in,
                                     struct mtrace_row *row);
enum mtrace_status mtrace_decode_entry(struct mtrace_decoder *decoder, struct mtrace_bytes in,
                                       struct mtrace_entry *entry);

/* Encoding, always in version 2. `out` holds MTRACE_MAX_PART_SIZE bytes. Each returns the length,
 * or 0 if the format cannot hold the values. */

size_t mtrace_encode_prolog(uint8_t *out, const struct mtrace_prolog *prolog);
size_t mtrace_encode_row(uint8_t *out, const struct mtrace_row *row);
size_t mtrace_encode_entry(uint8_t *out, const struct mtrace_entry *entry);

/* The width word that a VM would choose. */
uint16_t mtrace_least_widths(const struct mtrace_entry *entry);
