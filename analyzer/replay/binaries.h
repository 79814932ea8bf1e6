/* Inside the replay: the binaries that a process had loaded. Its load map knows them best, but only
 * those that are in some stack; a pointer snapshot lists all. */
#pragma once

#include "analyzer/model/call_tree.h"
#include "experiments/read/scans.h"

/* The folder with copies of them, for the caller to free. */
char *process_archive(const struct exp_process *process);

/* The symbols of each object in the layout of a snapshot of that time, for the caller to free. */
struct sym_object **binaries_of_snapshot(struct call_tree *tree, struct exp_process *process,
                                         const struct exp_scan_layout *layout, uint64_t time);

typedef bool binary_test(void *context, const char *path, struct sym_object *symbols);
bool binaries_any(struct call_tree *tree, struct exp_process *process, binary_test *test,
                  void *context);
