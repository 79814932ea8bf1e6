/* For each object that it reports, the JVM calls malloc before it calls the agent. That memory is
 * the profiler's own. The functions that ask for it are not exported, so they are learnt from one
 * object of our own: see `probe` in objects.c. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* From here on, this thread's mallocs are all made for the report of one object. */
void bookkeeping_begin_lesson(void);
/* In the event for that object: the next stack is the event's own. */
void bookkeeping_expect_event(void);
void bookkeeping_end_lesson(void);

/* For every native stack, from the stack hook. */
bool bookkeeping_is_ours(const uint64_t *frames, size_t count);
