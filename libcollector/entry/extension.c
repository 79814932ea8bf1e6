/* Our own table of services for modules, and the slow way into a hook. */
#include "libcollector/core/capture.h"
#include "libcollector/core/chunks.h"
#include "libcollector/core/control.h"
#include "libcollector/core/events.h"
#include "libcollector/core/lanes.h"
#include "libcollector/core/memory.h"
#include "libcollector/core/memory_owners.h"
#include "libcollector/core/modules.h"
#include "libcollector/core/names.h"
#include "libcollector/core/objects.h"
#include "libcollector/core/process.h"
#include "libcollector/core/settings.h"
#include "libcollector/core/spare_descriptor.h"
#include "libcollector/core/stack_table.h"
#include "libcollector/follow/arrivals.h"
#include "libcollector/follow/fork.h"
#include "libcollector/follow/privileges.h"
#include "libcollector/follow/release.h"
#include "libcollector/unwind/walk.h"

#include <dlfcn.h>

static struct heapledger_process *claim_lanes(CollectorModule module)
{
    const void *inside = modules_claim_chunks(module);
    struct dl_find_object object;
    if (!inside || _dl_find_object((void *)inside, &object) != 0)
        return NULL;
    hook_code =
        (struct code_range){(uintptr_t)object.dlfo_map_start, (uintptr_t)object.dlfo_map_end};
    return &process.page->shared;
}

static void refresh(struct lane *lane)
{
    uint64_t epoch = __atomic_load_n(&process.page->shared.epoch, __ATOMIC_SEQ_CST);
    bool too_early = control_is_too_early();
    lane->open.tick_scale = process.tree->clock.tick_scale;
    lane->open.tick_offset = process.tree->clock.offset;
    lane->open.paused = too_early || control_is_paused() || lane_of(lane->open.home)->suspensions;
    /* Nobody announces that the start of a span has come, so every call looks. */
    lane->open.epoch = too_early ? UINT64_MAX : epoch;
}

static struct heapledger_lane *enter(const void *frame, enum heapledger_nesting nesting)
{
    if (process_ensure_started() != PROCESS_RECORDING || control_stop_if_due()) {
        release_if_over();
        return NULL;
    }
    struct lane *lane = lane_acquire(frame, nesting);
    if (!lane)
        return NULL;
    refresh(lane);
    if ((lane->open.cursor < lane->open.limit || chunks_refill(lane)) &&
        process_state() == PROCESS_RECORDING)
        return &lane->open;
    lane->open.epoch = UINT64_MAX;
    lane->open.guard = NULL;
    return NULL;
}

static void start(void)
{
    process_ensure_started();
}

static void check_unloads(void)
{
    if (process_ensure_started() == PROCESS_RECORDING)
        objects_check_unloads();
}

static size_t depth(void)
{
    return settings.depth;
}

static const char *anchored_directory(void)
{
    return process.anchored_directory;
}

static const uint64_t *cutoff_time(void)
{
    return &process.tree->stop.time;
}

const struct heapledger_extension __collector_extension = {
    .version = HEAPLEDGER_EXTENSION_VERSION,
    .start = start,
    .claim_lanes = claim_lanes,
    .enter = enter,
    .stack = capture_stack,
    .check_unloads = check_unloads,
    .name_frame = names_intern,
    .describe_frame = names_describe,
    .intern_stack = stack_table_intern,
    .last_frames = capture_last_frames,
    .stack_frames = stack_table_frames,
    .keep_stacks = stack_table_keep_frames,
    .add_stack_hook = capture_add_hook,
    .parameter = settings_value,
    .warn = events_warn,
    .note = events_note,
    .suspend_thread = lane_suspend_thread,
    .resume_thread = lane_resume_thread,
    .add_marker_hook = control_add_marker_hook,
    .map_memory = memory_map,
    .unmap_memory = memory_unmap,
    .lock = process_lock,
    .unlock = process_unlock,
    .add_confinement_hook = privileges_add_hook,
    .depth = depth,
    .run_with_descriptor = run_with_descriptor,
    .add_fork_hook = fork_add_hook,
    .anchored_directory = anchored_directory,
    .cutoff_time = cutoff_time,
    .note_owner = memory_owners_note,
    .add_load_hook = arrivals_add_hook,
};
