/* The first stage of packing: packets as six streams of small, similar values, and back. Any
 * 56 bytes survive the trip. doc/packing.md gives the format. */
#pragma once

#include "experiments/format/chunk.h"

#include <stdbool.h>
#include <stddef.h>

enum column {
    COLUMN_CODES,
    COLUMN_TIMES,
    COLUMN_SIZES,
    COLUMN_STACKS,
    COLUMN_ADDRESSES,
    COLUMN_REST,
    COLUMN_COUNT
};

/* The most that one packet adds to any column: in COLUMN_REST, a shape and three long numbers. */
#define COLUMN_MAX_PER_PACKET 48
#define COLUMN_CAPACITY (EXP_CHUNK_MAX_PACKETS * COLUMN_MAX_PER_PACKET)

/* Start with all zero. */
struct columns {
    unsigned alignment; /* of the addresses encoded last: the first guess for the next */
    size_t sizes[COLUMN_COUNT];
    /* With room past the end: values move as whole words, and bounds are checked afterwards. */
    uint8_t bytes[COLUMN_COUNT][COLUMN_CAPACITY + COLUMN_MAX_PER_PACKET + 8];
};

void columns_from_packets(struct columns *columns, const Heap_packet *packets, size_t count);
/* False unless the columns hold exactly `count` packets. */
bool columns_to_packets(const struct columns *columns, Heap_packet *packets, size_t count);
