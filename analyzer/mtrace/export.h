/* Writes one process of an experiment as a version 2 stream. */
#pragma once

#include "analyzer/mtrace/output.h"
#include "experiments/read/cursor.h"

struct mtrace_export {
    struct exp_process *process;
    bool follow; /* go on until the process ends, or the user breaks off */
    struct mtrace_output *output;
    struct string_list warnings; /* the caller clears them */
};

/* Each flushes the output. The first gives back the stream that was imported; the second takes
 * any other process. */
bool mtrace_export_imported(struct mtrace_export *export, struct exp_error *error);
bool mtrace_export_native(struct mtrace_export *export, struct exp_error *error);

/* For those two: hands over the process's packets. `*end_time` is 0 if it is still running. */
typedef bool mtrace_batch_handler(void *context, const struct exp_batch *batch,
                                  struct exp_error *error);
bool mtrace_export_packets(const struct mtrace_export *export, mtrace_batch_handler *handler,
                           void *context, uint64_t *end_time, struct exp_error *error);
