/* An allocation costs a walk, a key for each frame and one look-up. Frames are named and merged
 * only when the keys come up for the first time. */
#include "libcollector/modules/script/stacks.h"

#include "experiments/format/packet.h"
#include "libcollector/bind/symbols.h"
#include "libcollector/modules/script/hash.h"
#include "libcollector/modules/script/merge.h"
#include "libcollector/modules/script/runtime.h"

#include <dlfcn.h>

enum { CACHE_SLOTS = 4096, FUNCTION_SIZE = 1024, FILE_SIZE = 4096 };
enum { STACK_UNKNOWN, STACK_OUTSIDE, STACK_INSIDE };

/* A key that comes up replaces the one in its slot. */
struct cache {
    struct slot {
        uint64_t key, value;
    } slots[CACHE_SLOTS];
};

/* Each thread has its own, so nothing here takes a lock. */
struct workspace {
    struct cache stacks; /* of merged stacks, and of what is known of native ones */
    struct cache names;
    char function[FUNCTION_SIZE], file[FILE_SIZE];
    struct script_frame walked[]; /* followed by room for the named and the merged frames */
};

static const struct heapledger_extension *const host = &__collector_extension;
static const CollectorInterface *services;
static unsigned workspace_key;
static size_t depth;
static _Atomic uintptr_t loop_start, loop_size;
static uint64_t fork_count; /* part of every key of a stack, whose id is of one process only */
static bool has_noted_pools;
static struct dl_find_object plug_in; /* the interpreter, if dlclose could take it away */

/* The value is 0 if the key is new. */
static uint64_t *cache_value(struct cache *cache, uint64_t key)
{
    struct slot *slot = &cache->slots[key % CACHE_SLOTS];
    if (slot->key != key)
        *slot = (struct slot){key, 0};
    return &slot->value;
}

static struct native_frames native_frames_of(struct heapledger_lane *lane)
{
    struct native_frames native = {.loop_start = loop_start, .loop_size = loop_size};
    native.frames = host->last_frames(lane, &native.count);
    return native;
}

static bool is_plug_in_at(uintptr_t address)
{
    struct dl_find_object found;
    return address >= (uintptr_t)plug_in.dlfo_map_start &&
           address < (uintptr_t)plug_in.dlfo_map_end &&
           _dl_find_object((void *)address, &found) == 0 &&
           found.dlfo_link_map == plug_in.dlfo_link_map &&
           found.dlfo_map_end == plug_in.dlfo_map_end &&
           found.dlfo_eh_frame == plug_in.dlfo_eh_frame;
}

/* A library is not unloaded while it is among a thread's callers. */
static bool holds_plug_in(const struct native_frames *native)
{
    for (size_t i = 0; i < native->count; i++)
        if (is_plug_in_at(native->frames[i]))
            return true;
    return false;
}

static bool may_read(struct workspace *space, struct heapledger_lane *lane, uint64_t key)
{
    if (!plug_in.dlfo_link_map && !(script_runtime.needs_loop && loop_size))
        return true;
    uint64_t *known = cache_value(&space->stacks, key);
    if (*known == STACK_UNKNOWN) {
        struct native_frames native = native_frames_of(lane);
        bool is_inside =
            plug_in.dlfo_link_map ? holds_plug_in(&native) : merge_may_hold_loop(&native);
        *known = is_inside ? STACK_INSIDE : STACK_OUTSIDE;
    }
    return *known == STACK_INSIDE;
}

static uint64_t name(struct workspace *space, const struct script_frame *frame)
{
    if (!frame->key)
        return frame->is_gap ? EXP_FRAME_TRUNCATED : 0;
    uint64_t *named = cache_value(&space->names, frame->key);
    if (!*named) {
        struct exp_text function = exp_text_in(space->function, sizeof space->function);
        struct exp_text file = exp_text_in(space->file, sizeof space->file);
        uint32_t line = script_runtime.describe(frame, &function, &file);
        *named = host->name_frame(function.length ? function.data : "?", "script", file.data, line);
    }
    return *named;
}

static __attribute__((noinline)) uint64_t
intern(struct workspace *space, struct heapledger_lane *lane, uint64_t first, size_t count)
{
    if (!__atomic_exchange_n(&has_noted_pools, true, __ATOMIC_RELAXED))
        host->note("script_pools", script_runtime.pools());
    struct named_frame *named = (struct named_frame *)(space->walked + script_walk_capacity(depth));
    uint64_t *merged = (uint64_t *)(named + script_walk_capacity(depth));
    for (size_t i = 0; i < count; i++)
        named[i] = (struct named_frame){.frame = name(space, &space->walked[i]),
                                        .is_entry = space->walked[i].is_entry};
    struct native_frames native = native_frames_of(lane);
    merged[0] = first;
    return host->intern_stack(merged, 1 + merge_frames(&native, named, count, depth, merged + 1));
}

static uint64_t add_script_frames(struct heapledger_lane *lane, uint64_t first, uint64_t stack)
{
    /* Under a signal handler or another allocation, the interpreter may be in mid-change. */
    struct workspace *space = lane == lane->home ? services->getKey(workspace_key) : NULL;
    uint64_t key = hash_word(fork_count, stack);
    if (!space || stack == EXP_STACK_NONE || !may_read(space, lane, key))
        return stack;

    struct script_walk walk = {.frames = space->walked, .depth = depth};
    script_runtime.walk(&walk);
    size_t count = script_walk_finish(&walk);
    if (count == 0)
        return stack;
    for (struct script_frame *frame = walk.frames; frame < walk.frames + count; frame++) {
        frame->key = frame->is_gap ? 0 : script_runtime.key(frame);
        key = hash_word(key, frame->key + frame->is_entry);
    }
    uint64_t *merged = cache_value(&space->stacks, key);
    if (!*merged)
        *merged = intern(space, lane, first, count);
    return *merged;
}

static size_t workspace_size(void)
{
    /* The entry point, native frames with their two marks, and two marks of ours. */
    size_t script_count = script_walk_capacity(depth), merged_count = script_count + depth + 5;
    return sizeof(struct workspace) + merged_count * sizeof(uint64_t) +
           script_count * (sizeof(struct script_frame) + sizeof(struct named_frame));
}

void script_stacks_set_loop(uintptr_t start, size_t size)
{
    loop_start = start;
    loop_size = size;
}

void script_stacks_find_loop(const struct link_map *binary, const char *name)
{
    struct definition loop = symbols_in(binary, name);
    if (loop.symbol)
        script_stacks_set_loop((uintptr_t)loop.address, loop.symbol->st_size);
}

void script_stacks_set_plug_in(const struct link_map *binary)
{
    if (!binary || _dl_find_object(binary->l_ld, &plug_in) != 0)
        plug_in.dlfo_link_map = NULL;
}

bool script_stacks_may_replace(const struct link_map *binary)
{
    return plug_in.dlfo_link_map &&
           (plug_in.dlfo_link_map == binary || !is_plug_in_at((uintptr_t)plug_in.dlfo_map_start));
}

bool script_stacks_init(const CollectorInterface *collector)
{
    services = collector;
    depth = host->depth();
    workspace_key = collector->createKey(workspace_size(), NULL, NULL);
    return workspace_key != COLLECTOR_TSD_INVALID_KEY &&
           host->add_stack_hook(add_script_frames) == 0;
}

void script_stacks_detach(void)
{
    fork_count++;
    has_noted_pools = false;
}
