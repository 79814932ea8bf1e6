/* Asks `collect` for a pointer snapshot, if `--scan` calls for one, and waits for it. Hook-safe. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/ucontext.h>

/* At start-up. */
void scan_init(void);

/* `interrupted` is NULL unless a signal has set the marker. */
void scan_at_marker(uint64_t marker, const ucontext_t *interrupted);
/* `is_exit_handler`: libc's exit() is the caller, and not the program. */
void scan_at_exit(bool is_exit_handler);
