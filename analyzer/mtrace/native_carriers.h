/* The heap segment and the mappings of a native process, as carriers. */
#pragma once

#include "analyzer/mtrace/native_stream.h"
#include "experiments/base/range_set.h"
#include "experiments/format/packet.h"

/* Starts zeroed, but for `stream`. */
struct native_carriers {
    struct native_stream *stream;
    struct range_set live;
    uint64_t serial;
};

/* Takes a successful call of kind carrier or mmap. */
void native_carriers_take(struct native_carriers *carriers, const Heap_packet *packet);
void native_carriers_deinit(struct native_carriers *carriers);
