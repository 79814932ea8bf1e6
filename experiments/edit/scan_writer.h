/* Writes the payload of a pointer snapshot: the layout, any blocks, their end, then the pointers.
 */
#pragma once

#include "experiments/format/statistics.h"
#include "experiments/pack/scan_layout.h"

struct exp_scan_writer;

/* It writes at most `room` bytes. A large payload is compressed on a further thread. */
struct exp_scan_writer *exp_scan_writer_create(int file, uint64_t offset, uint64_t room,
                                               bool is_large);
/* Accepts NULL. */
void exp_scan_writer_destroy(struct exp_scan_writer *writer);

void exp_scan_write_layout(struct exp_scan_writer *writer, const struct exp_scan_layout *layout);
void exp_scan_write_block(struct exp_scan_writer *writer, const struct exp_stats_block *block);
void exp_scan_end_blocks(struct exp_scan_writer *writer);
/* Those of the `words` at `address` that `positions` lists. Addresses must rise. */
void exp_scan_write_pointers(struct exp_scan_writer *writer, uint64_t address,
                             const uint64_t *words, const uint16_t *positions, size_t count);

/* The payload's size, or 0 on failure. */
uint64_t exp_scan_writer_finish(struct exp_scan_writer *writer);
/* The errno value of the first failure, or 0. */
int exp_scan_writer_error(const struct exp_scan_writer *writer);
