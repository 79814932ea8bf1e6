/* Reads a held process's memory, and lets only the words through that point into its regions. */
#pragma once

#include "experiments/edit/scan_writer.h"
#include "libcollector/collect/scan/subject.h"

/* Drops the loose words that are no pointers. */
void sieve_loose(struct exp_scan_layout *layout);
/* A failure is noted in the subject. */
bool sieve_memory(struct scan_subject *subject, const struct exp_scan_layout *layout,
                  struct exp_scan_writer *writer);
