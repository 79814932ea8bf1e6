/* A process's pointer snapshots, and the reasons for those that could not be taken. */
#pragma once

#include "experiments/format/statistics.h"
#include "experiments/pack/scan_layout.h"
#include "experiments/read/process.h"

struct exp_scan {
    struct exp_scan_header header;
    uint64_t offset; /* of its payload */
};

/* Starts zeroed. */
struct exp_scan_list {
    struct exp_scan *items;
    size_t count;
    uint64_t end;
};

/* Adds those that are new. After a failure, those before the damage are listed. */
bool exp_scans_list(const struct exp_process *process, struct exp_scan_list *list,
                    struct exp_error *error);

struct exp_scan_reader;

/* Reads the layout. Whatever goes wrong is reported only by exp_scan_close: nothing that was read
 * can be trusted before that. */
struct exp_scan_reader *exp_scan_open(const struct exp_process *process,
                                      const struct exp_scan *scan, struct exp_scan_layout *layout);
/* All blocks come before the pointers; there are none if the process has a trace. */
bool exp_scan_next_block(struct exp_scan_reader *reader, struct exp_stats_block *block);

struct exp_pointer {
    uint64_t address, value;
};

/* In the order of their addresses. Gives 0 after the last. */
size_t exp_scan_next_pointers(struct exp_scan_reader *reader, struct exp_pointer *pointers,
                              size_t room);
bool exp_scan_close(struct exp_scan_reader *reader, struct exp_error *error);
