/* A stream on its way to a file or a socket. After a failure to write, the rest is dropped. */
#pragma once

#include "analyzer/mtrace/wire.h"
#include "experiments/base/error.h"

#define MTRACE_OUTPUT_BATCH (64 * 1024)

struct mtrace_output {
    const char *name;
    int descriptor;
    uint64_t bytes_a_second; /* 0: as fast as it goes */
    int failure;             /* an errno value */
    uint64_t entry_count;
    size_t length;
    uint8_t buffer[MTRACE_OUTPUT_BATCH + MTRACE_MAX_PART_SIZE];
};

/* `name` and the descriptor stay the caller's. Release it with free(). */
struct mtrace_output *mtrace_output_create(int descriptor, const char *name,
                                           uint64_t bytes_a_second);
/* False if this or any earlier write failed. */
bool mtrace_output_flush(struct mtrace_output *output, struct exp_error *error);

/* Each is false if the format cannot hold the values. */
bool mtrace_output_prolog(struct mtrace_output *output, const struct mtrace_prolog *prolog);
bool mtrace_output_row(struct mtrace_output *output, const struct mtrace_row *row);
bool mtrace_output_entry(struct mtrace_output *output, const struct mtrace_entry *entry);
