#include "experiments/read/lane.h"

#include "experiments/format/layout.h"
#include "experiments/read/decode_ahead.h"
#include "experiments/read/files.h"

#include <errno.h>
#include <stdlib.h>

void lane_pool_init(struct lane_pool *pool)
{
    *pool = (struct lane_pool){.plain_file = -1, .packed_file = -1};
}

static void close_files(struct lane_pool *pool)
{
    exp_close_file(pool->plain_file);
    exp_close_file(pool->packed_file);
    pool->plain_file = pool->packed_file = -1;
    pool->files_owner = NULL;
}

void lane_pool_deinit(struct lane_pool *pool)
{
    close_files(pool);
    decode_ahead_stop(pool->ahead);
    if (pool->codec)
        pack_codec_destroy(pool->codec);
    free(pool->decoded);
    free(pool->payload);
}

static int open_data(struct exp_process *process, const char *name)
{
    int file = exp_open_in(process->directory, name);
    if (file < 0 && errno != ENOENT)
        exp_note_damage(process->experiment, "%s/%s: %s", process->directory, name,
                        exp_open_failure());
    return file;
}

void lane_pool_select(struct lane_pool *pool, struct source *source)
{
    if (pool->files_owner != source)
        close_files(pool);
    pool->files_owner = source;
    if (pool->plain_file < 0)
        pool->plain_file = open_data(source->process, EXP_HEAP_FILE);
    if (pool->packed_file < 0)
        pool->packed_file = open_data(source->process, EXP_PACKED_FILE);
}

struct lane *source_add_lane(struct source *source, uint32_t number)
{
    struct lane *lane = mem_zeroed(1, sizeof *lane);
    lane->source = source;
    lane->number = number;
    *MEM_APPEND(source->lanes, source->lane_count) = lane;
    return lane;
}

/* Chunks are read as they lie, which takes a layout equal to Heap_packet. Any other file is read
 * packet by packet, through the log's fields. */
static void decide_layout(struct source *source)
{
    struct exp_process *process = source->process;
    const struct exp_data_file *data_file = exp_find_data_file(process, EXP_HEAP_FILE);
    lane_pool_select(source->pool, source);
    struct exp_chunk first = {0};
    exp_read_at(source->pool->plain_file, &first, sizeof first, 0);
    if (!data_file) {
        if (!process->running && (first.packet_size || source->pool->packed_file >= 0))
            exp_note_damage(process->experiment,
                            "%s/" EXP_LOG_FILE ": does not describe the heap packets",
                            process->directory);
        return;
    }
    const struct exp_layout *layout = exp_find_layout(data_file, EXP_PACKET_HEAP);
    bool has_chunks = first.packet_type == EXP_PACKET_CHUNK ||
                      (process->format_version && first.packet_type == EXP_PACKET_EMPTY) ||
                      source->pool->packed_file >= 0;
    source->layout =
        has_chunks && layout && exp_bind_heap(layout).native ? SOURCE_CHUNKS : SOURCE_BLOCKS;
    if (source->layout == SOURCE_CHUNKS)
        return;
    if (source->pool->packed_file >= 0)
        exp_note_damage(process->experiment,
                        "%s/" EXP_PACKED_FILE ": its packets are not those that the log describes",
                        process->directory);
    block_lanes_scan(source);
}

void source_scan(struct source *source)
{
    source->pending_time = EXP_TIME_NEVER;
    if (source->layout == SOURCE_UNDECIDED)
        decide_layout(source);
    if (source->layout == SOURCE_CHUNKS)
        chunk_lanes_scan(source);
}

void source_release(struct source *source)
{
    if (source->pool->files_owner == source)
        close_files(source->pool);
    if (source->layout == SOURCE_CHUNKS)
        source->pool->chunk_lane_count -= source->lane_count;
    for (size_t i = 0; i < source->lane_count; i++) {
        free(source->lanes[i]->buffer);
        free(source->lanes[i]->chunks);
        free(source->lanes[i]);
    }
    free(source->lanes);
    source->lanes = NULL;
    source->lane_count = 0;
    id_map_clear(&source->lane_numbers);
}

bool lane_fill(struct lane *lane)
{
    size_t count =
        lane->source->layout == SOURCE_CHUNKS ? chunk_lane_fill(lane) : block_lane_fill(lane);
    if (count == 0) {
        free(lane->buffer);
        lane->next = lane->end = lane->buffer = NULL;
        return false;
    }
    lane->next = lane->buffer;
    lane->end = lane->buffer + count;
    return true;
}
