#include "libcollector/modules/script/merge.h"

#include "experiments/format/packet.h"
#include "libcollector/modules/script/walk.h"

#include <string.h>

static bool is_loop(const struct native_frames *native, size_t index)
{
    return native->frames[index] - native->loop_start < native->loop_size;
}

static bool is_mark(uint64_t frame)
{
    return frame == EXP_FRAME_TRUNCATED || frame == EXP_FRAME_UNWIND_FAILED;
}

/* The index of the first mark, or the count. */
static size_t find_cut(const struct native_frames *native)
{
    size_t index = 0;
    while (index < native->count && !is_mark(native->frames[index]))
        index++;
    return index;
}

bool merge_may_hold_loop(const struct native_frames *native)
{
    for (size_t i = 0; i < native->count; i++)
        if (is_loop(native, i) || is_mark(native->frames[i]))
            return true;
    return false;
}

/* Pairs runs with the loops before `cut`, from the innermost. Returns how many frames it placed. */
static size_t place_outward(const struct native_frames *native, size_t cut,
                            struct named_frame *script, size_t count)
{
    size_t placed = 0;
    for (size_t index = 0; index < cut && placed < count; index++) {
        if (!is_loop(native, index))
            continue;
        do
            script[placed++].caller = (uint32_t)index;
        while (placed < count && !script[placed - 1].is_entry);
    }
    return placed;
}

/* The same for the loops from `first` on, from the outermost. Returns how many frames are left. */
static size_t place_inward(const struct native_frames *native, size_t first,
                           struct named_frame *script, size_t count)
{
    for (size_t index = native->count; index-- > first && count > 0;) {
        if (!is_loop(native, index))
            continue;
        do
            script[--count].caller = (uint32_t)index;
        while (count > 0 && !script[count - 1].is_entry);
    }
    return count;
}

/* Starting from the outside keeps the root of the call tree in one piece when a loop is not
 * recognized, as in a part of it that the compiler has moved out of line. Only what lies inside of
 * left-out frames has to be counted from the inside. */
static void place(const struct native_frames *native, struct named_frame *script, size_t count)
{
    size_t cut = find_cut(native), gap = 0;
    while (gap < count && script[gap].frame != EXP_FRAME_TRUNCATED)
        gap++;
    bool is_cut = cut < native->count;
    size_t inner = is_cut || gap < count ? place_outward(native, cut, script, gap) : 0;
    size_t first = is_cut ? cut : inner ? script[inner - 1].caller : 0;
    size_t outer = inner + place_inward(native, first, script + inner, count - inner);
    uint32_t caller = !is_cut && outer < count ? script[outer].caller : (uint32_t)cut;
    for (size_t i = inner; i < outer; i++)
        script[i].caller = caller;
}

static size_t interleave(const struct native_frames *native, const struct named_frame *script,
                         size_t count, uint64_t *merged)
{
    size_t length = 0, next = 0;
    for (size_t index = 0; index <= native->count; index++) {
        for (; next < count && script[next].caller == index; next++)
            if (script[next].frame)
                merged[length++] = script[next].frame;
        if (index < native->count)
            merged[length++] = native->frames[index];
    }
    return length;
}

static size_t find_script_frame(const uint64_t *frames, size_t count)
{
    size_t index = 0;
    while (index < count && (frames[index] < EXP_NAMED_FRAME_BASE || is_mark(frames[index])))
        index++;
    return index;
}

/* Keeps both ends, and in any case the innermost script frame: it is the allocation's place. */
static size_t shorten(uint64_t *frames, size_t count, size_t depth)
{
    size_t end = count - (frames[count - 1] == EXP_FRAME_UNWIND_FAILED);
    if (end <= depth)
        return count;
    size_t outer = end, inner = depth - script_outer_share(depth);
    while (end - outer < script_outer_share(depth) && !is_mark(frames[outer - 1]))
        outer--;
    size_t place_index = find_script_frame(frames, outer);
    bool rescues = place_index >= inner && place_index < outer;
    uint64_t middle[] = {EXP_FRAME_TRUNCATED, rescues ? frames[place_index] : 0,
                         EXP_FRAME_TRUNCATED};
    size_t middle_count = rescues ? 3 : 1;
    inner -= rescues;
    memmove(frames + inner + middle_count, frames + outer, (count - outer) * sizeof *frames);
    memcpy(frames + inner, middle, middle_count * sizeof *frames);
    return inner + middle_count + count - outer;
}

size_t merge_frames(const struct native_frames *native, struct named_frame *script, size_t count,
                    size_t depth, uint64_t *merged)
{
    place(native, script, count);
    size_t length = interleave(native, script, count, merged);
    return length ? shorten(merged, length, depth) : 0;
}
