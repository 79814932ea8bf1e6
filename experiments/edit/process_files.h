/* One process's directory, seen from outside the process. Failures set errno. */
#pragma once

#include "experiments/format/control.h"

#include <stdbool.h>
#include <stddef.h>

struct process_files {
    int directory;
    int control_file;
    struct exp_control *control; /* mapped for writing */
};

/* `name` is a directory in `top`, or "." for the top itself. EBADMSG if `control` is not ours. */
bool process_files_open(struct process_files *process, int top, const char *name);
void process_files_close(struct process_files *process);

/* True only on proof that the process can no longer write. That is then noted in `control`, for
 * those who cannot see its namespace or its machine. */
bool process_files_confirm_end(struct process_files *process);

/* Whether the log in an open directory holds this text: far cheaper than parsing it. */
bool process_log_has(int directory, const char *xml);

/* The rest is only for a process that can no longer write. */

/* Makes its files as tidy as after a normal exit: trimmed, without a half-written packet, and with
 * the `exit` event that gprofng needs, at `end_time` unless `control` knows better. */
bool process_files_settle(struct process_files *process, uint64_t start_time, uint64_t end_time);

/* Whole elements, ending in a newline. Adding one that is there already does nothing. */
bool process_log_add(struct process_files *process, const char *xml);
bool process_log_remove(struct process_files *process, const char *xml);
