/* Records the heap segment as a carrier. glibc's malloc moves the break without calling any symbol
 * that can be wrapped, so hooks look at it after each call. Hook-safe. */
#pragma once

#include "libcollector/modules/heap/record.h"

extern void *__curbrk;
extern __attribute__((visibility("hidden"))) void *segment_end;

/* What lies below the present break is not this process's doing. */
void segment_start(void);

void segment_record(const void *frame);

/* After the hook has left its lane. */
ALWAYS_INLINE void segment_check(const void *frame)
{
    if (unlikely(__atomic_load_n(&__curbrk, __ATOMIC_RELAXED) !=
                 __atomic_load_n(&segment_end, __ATOMIC_RELAXED)))
        segment_record(frame);
    KEEP_FRAME();
}
