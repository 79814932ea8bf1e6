/* Holds the merging of script and native frames against a stack that is built whole, then cut. */
#include "experiments/format/packet.h"
#include "libcollector/modules/script/merge.h"
#include "libcollector/modules/script/walk.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LOOP = 1000, OTHER = 2000, MOST_FRAMES = 256 };

struct list {
    uint64_t frames[MOST_FRAMES];
    size_t count;
};

static void add(struct list *list, uint64_t frame)
{
    list->frames[list->count++] = frame;
}

static struct list cut(const struct list *whole, size_t depth)
{
    if (whole->count <= depth)
        return *whole;
    struct list kept = {0};
    size_t outer = script_outer_share(depth);
    for (size_t i = 0; i < depth - outer; i++)
        add(&kept, whole->frames[i]);
    add(&kept, EXP_FRAME_TRUNCATED);
    for (size_t i = whole->count - outer; i < whole->count; i++)
        add(&kept, whole->frames[i]);
    return kept;
}

static bool merges_right(size_t depth, size_t runs, size_t run_length)
{
    struct list whole = {0}, native = {0}, merged;
    struct script_walk walk = {.depth = depth};
    walk.frames = calloc(script_walk_capacity(depth), sizeof *walk.frames);
    for (size_t run = 0; run < runs; run++) {
        for (size_t i = 1; i <= run_length; i++) {
            script_walk_add(&walk, &whole.frames[whole.count], NULL, i == run_length);
            add(&whole, EXP_NAMED_FRAME_BASE + whole.count);
        }
        for (uint64_t frame = LOOP + run; frame <= OTHER + run; frame += OTHER - LOOP) {
            add(&whole, frame);
            add(&native, frame);
        }
    }
    struct named_frame named[MOST_FRAMES];
    size_t count = script_walk_finish(&walk);
    for (size_t i = 0; i < count; i++) {
        const struct script_frame *frame = &walk.frames[i];
        named[i].frame = frame->is_gap ? EXP_FRAME_TRUNCATED : *(const uint64_t *)frame->function;
        named[i].is_entry = frame->is_entry;
    }
    free(walk.frames);
    native = cut(&native, depth);
    struct native_frames given = {native.frames, native.count, LOOP, OTHER - LOOP};
    merged.count = merge_frames(&given, named, count, depth, merged.frames);
    struct list expected = cut(&whole, depth);
    return merged.count == expected.count &&
           memcmp(merged.frames, expected.frames, merged.count * sizeof *merged.frames) == 0;
}

int main(void)
{
    int failures = 0;
    for (size_t depth = 1; depth <= 40; depth++)
        for (size_t runs = 1; runs <= 24; runs++)
            for (size_t length = 1; runs * (length + 2) < MOST_FRAMES; length++)
                if (!merges_right(depth, runs, length) && failures++ < 10)
                    printf("wrong at depth %zu, for %zu runs of %zu frames\n", depth, runs, length);
    return failures != 0;
}
