/* What the parts of a native export share: the stream and its clock. */
#pragma once

#include "analyzer/mtrace/output.h"

/* The stream's allocators. All carriers come from the segment id, 0. */
enum { NATIVE_MALLOC = 1, NATIVE_MMAP = 2 };

struct native_stream {
    struct mtrace_output *output;
    uint64_t now, written; /* microseconds since the start: of the next entry, and of the last */
};

/* Fills in `dt` and the widths, and writes the entry. */
void native_stream_put(struct native_stream *stream, struct mtrace_entry *entry);
