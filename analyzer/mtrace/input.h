/* The bytes of a file, pipe or socket, through a window of fixed size; gzip and zstd are undone. */
#pragma once

#include "analyzer/mtrace/wire.h"

/* A caller may keep this many bytes in view. */
#define MTRACE_INPUT_WINDOW (256 * 1024)

enum mtrace_input_end {
    MTRACE_INPUT_OPEN,
    MTRACE_INPUT_COMPLETE,
    MTRACE_INPUT_BROKEN_OFF, /* by the user, by the peer, or in a compressed file that is cut */
    MTRACE_INPUT_FAILED,
};

struct mtrace_input {
    const char *name;
    struct mtrace_bytes view; /* what has arrived and was not skipped */
    uint64_t offset;          /* of the view, after decompression */
    int64_t modified;         /* of a regular file, in Unix seconds; else 0 */
    bool is_socket;
    enum mtrace_input_end end;
    const char *cause; /* of being broken off, or of a failure */
    struct mtrace_source *source;
};

/* `name` and the descriptor stay the caller's. */
void mtrace_input_init(struct mtrace_input *input, int descriptor, const char *name);
void mtrace_input_deinit(struct mtrace_input *input);

/* Lengthens the view, which may move and must be shorter than the window. False at the end. */
bool mtrace_input_more(struct mtrace_input *input);

static inline void mtrace_input_skip(struct mtrace_input *input, size_t length)
{
    input->view.data += length;
    input->view.length -= length;
    input->offset += length;
}
