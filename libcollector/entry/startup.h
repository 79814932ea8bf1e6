/* The steps of starting to record that an attached process takes too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Maps the run's `tree` and reads its settings. `own_directory` is the way that this process takes
 * to `directory`. */
bool startup_join_run(const char *directory, const char *own_directory, const char *anchor);
bool startup_keep_arguments(char *const *words, size_t count);
/* Forgets the files of the process's parent, or of an earlier attachment. */
void startup_leave_files(bool is_child);
/* Once the files are open and the modules ready. */
void startup_begin_recording(void);
