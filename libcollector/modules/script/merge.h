/* Makes one stack of native and script frames. All lists go innermost first. Hook-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct native_frames {
    const uint64_t *frames;
    size_t count;
    uintptr_t loop_start, loop_size; /* the code of the interpreter's loop */
};

struct named_frame {
    uint64_t frame; /* 0 if it is not to be shown */
    bool is_entry;
    uint32_t caller; /* for merge_frames: the index of the native frame that follows it */
};

/* False only if the stack is whole and the loop is not in it. */
bool merge_may_hold_loop(const struct native_frames *native);

/* Puts each run of script frames under the native frame of the loop that runs it, and cuts the
 * result to `depth` frames. `merged` needs room for both lists and two marks. Returns the count. */
size_t merge_frames(const struct native_frames *native, struct named_frame *script, size_t count,
                    size_t depth, uint64_t *merged);
