/* Rebuilds an imported stream from the log and the packets. */
#include "analyzer/mtrace/export.h"
#include "analyzer/mtrace/header_log.h"
#include "analyzer/mtrace/records.h"
#include "experiments/read/stacks.h"

#include <inttypes.h>
#include <stdlib.h>

enum { STACK_CACHE_SIZE = 4096 };

struct cached_stack {
    uint64_t id;
    uint16_t numbers[MTRACE_STACK_DEPTH];
};

struct rebuilder {
    struct mtrace_export *export;
    struct exp_stacks *stacks;
    bool header_written;
    uint64_t time;
    uint64_t packet_count;
    struct cached_stack cache[STACK_CACHE_SIZE];
    size_t extension_length; /* gathered so far */
    uint8_t extension[UINT16_MAX + MTRACE_EXTENSION_PIECE];
};

/* NULL if the stack is missing. */
static const uint16_t *frame_numbers(struct rebuilder *rebuilder, uint64_t id)
{
    struct cached_stack *cached = &rebuilder->cache[id % STACK_CACHE_SIZE];
    if (cached->id != id) {
        uint64_t frames[MTRACE_STACK_DEPTH] = {0};
        if (!exp_stacks_frames(rebuilder->stacks, id, frames, MTRACE_STACK_DEPTH) &&
            id != EXP_STACK_NONE)
            return NULL;
        *cached = (struct cached_stack){
            id, {mtrace_frame_number(frames[0]), mtrace_frame_number(frames[1])}};
    }
    return cached->numbers;
}

static bool rebuild_entry(struct rebuilder *rebuilder, const Heap_packet *packet)
{
    const uint16_t *numbers = frame_numbers(rebuilder, packet->stack);
    struct mtrace_entry entry;
    if (!numbers || !mtrace_packet_to_entry(packet, numbers, &entry,
                                            rebuilder->extension + rebuilder->extension_length))
        return false;
    entry.field[MTRACE_DT] = (packet->time - rebuilder->time) / 1000;
    rebuilder->time = packet->time;
    if (entry.tag == MTRACE_EXTENSION) {
        rebuilder->extension_length += MTRACE_EXTENSION_PIECE;
        if (MTRACE_EXTENSION_HEAD + rebuilder->extension_length < entry.widths)
            return true;
        if (entry.widths <= MTRACE_EXTENSION_HEAD)
            return false;
        entry.extension =
            (struct mtrace_bytes){rebuilder->extension, entry.widths - MTRACE_EXTENSION_HEAD};
    }
    rebuilder->extension_length = 0;
    return mtrace_output_entry(rebuilder->export->output, &entry);
}

/* Put off until the first packet, when the log of a running import is sure to hold all of it. */
static bool write_header(struct rebuilder *rebuilder, struct exp_error *error)
{
    if (rebuilder->header_written)
        return true;
    rebuilder->header_written = true;
    struct exp_process *process = rebuilder->export->process;
    if (process->running && !exp_refresh(process->experiment, error))
        return false;
    return mtrace_rebuild_header(process, rebuilder->export->output, error);
}

static bool rebuild_batch(void *context, const struct exp_batch *batch, struct exp_error *error)
{
    struct rebuilder *rebuilder = context;
    if (!write_header(rebuilder, error))
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        rebuilder->packet_count++;
        if (!rebuild_entry(rebuilder, &batch->packets[i]))
            return exp_fail(error, "%s: packet %" PRIu64 " is damaged: it holds no mtrace entry",
                            batch->process->directory, rebuilder->packet_count);
    }
    return true;
}

bool mtrace_export_imported(struct mtrace_export *export, struct exp_error *error)
{
    struct rebuilder *rebuilder = mem_zeroed(1, sizeof *rebuilder);
    rebuilder->export = export;
    rebuilder->stacks = exp_stacks_load(export->process);
    rebuilder->time = export->process->run_time;
    uint64_t end_time;
    bool whole = mtrace_export_packets(export, rebuild_batch, rebuilder, &end_time, error) &&
                 write_header(rebuilder, error);
    exp_stacks_destroy(rebuilder->stacks);
    free(rebuilder);
    return mtrace_output_flush(export->output, error) && whole;
}
