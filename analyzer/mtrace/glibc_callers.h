/* Gives each caller in glibc's log a stack of named frames: with function, file and line where its
 * binary is still at hand, and else as the log names it. */
#pragma once

#include "analyzer/mtrace/recorder.h"
#include "analyzer/mtrace/wire.h"

struct glibc_callers;

/* Binaries that changed after `log_time`, in Unix seconds, are not trusted; 0 if it is unknown. */
struct glibc_callers *glibc_callers_create(struct recorder *recorder, int64_t log_time);
void glibc_callers_destroy(struct glibc_callers *callers);
/* `ahead` is what has arrived of the rest of the log; it may show that a binary is another build.
 */
uint64_t glibc_callers_stack(struct glibc_callers *callers, const char *caller,
                             struct mtrace_bytes ahead);
