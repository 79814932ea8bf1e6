/* The warning that tells gprofng's users to unpack. Failures set errno. */
#pragma once

#include "experiments/edit/process_files.h"

/* A running process owns its log, so until it ends the warning is in gprofng's `warnings.xml`. */
bool notice_add_beside_log(const struct process_files *process);
bool notice_add_to_log(struct process_files *process);
bool notice_remove(struct process_files *process);
