/* Lanes of chunks, plain or packed, read while the writers and the packer may be at work. */
#include "experiments/format/layout.h"
#include "experiments/read/decode_ahead.h"
#include "experiments/read/files.h"
#include "experiments/read/lane.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    /* All lanes' buffers together. With very many lanes each holds only part of a chunk. */
    BUFFER_BUDGET = 64 << 20,
    MIN_BUFFERED_PACKETS = 64,
    /* Chunks start small, and most lanes end before a second thread would pay. */
    FEWEST_PACKETS_AHEAD = 1024,
    USUAL_BUSY_LANES = 4, /* that share the chunks ahead */
};

struct chunk_place {
    uint64_t id;
    uint64_t offset : 62;
    uint64_t packed : 1;
    uint64_t has_packets : 1;
};

static void note_fault(const struct source *source, const char *file, const char *fault,
                       uint64_t offset)
{
    exp_note_damage(source->process->experiment,
                    "%s/%s: %s at byte %" PRIu64 "; events are missing", source->process->directory,
                    file, fault, offset);
}

static struct lane *find_lane(struct source *source, uint32_t number)
{
    uint64_t found = id_map_get(&source->lane_numbers, number);
    if (found)
        return source->lanes[found - 1];
    id_map_put(&source->lane_numbers, number, source->lane_count + 1);
    source->pool->chunk_lane_count++;
    return source_add_lane(source, number);
}

static void add_chunk(struct source *source, uint32_t lane_number, struct chunk_place place)
{
    struct lane *lane = find_lane(source, lane_number);
    bool has_begun = lane->chunk_index || lane->position;
    if (has_begun && place.id < lane->chunks[lane->chunk_index].id)
        return;
    lane->unsorted |= lane->chunk_count && place.id <= lane->chunks[lane->chunk_count - 1].id;
    *MEM_APPEND(lane->chunks, lane->chunk_count) = place;
    source->work_total++;
}

static int compare_places(const void *left, const void *right)
{
    const struct chunk_place *a = left, *b = right;
    return a->id != b->id ? (a->id > b->id) - (a->id < b->id) : (int)b->packed - (int)a->packed;
}

/* Leaves each unread chunk once, in its packed form if it has one. */
static void sort_lane(struct lane *lane)
{
    struct chunk_place *unread = lane->chunks + lane->chunk_index;
    size_t count = lane->chunk_count - lane->chunk_index, kept = 1;
    qsort(unread, count, sizeof *unread, compare_places);
    for (size_t i = 1; i < count; i++)
        if (unread[i].id != unread[kept - 1].id)
            unread[kept++] = unread[i];
    lane->source->work_total -= count - kept;
    lane->chunk_count = lane->chunk_index + kept;
    lane->unsorted = false;
}

static void scan_plain(struct source *source)
{
    const struct exp_process *process = source->process;
    int file = source->pool->plain_file;
    uint64_t size = exp_file_size(file), offset = 0;
    struct {
        struct exp_chunk chunk;
        Heap_packet first;
    } head;
    while (offset < size && exp_read_at(file, &head, sizeof head, offset) == sizeof head) {
        if (!exp_is_chunk(&head.chunk)) {
            if (head.chunk.packet_type != EXP_PACKET_EMPTY && !process->running)
                note_fault(source, EXP_HEAP_FILE, "a damaged chunk", offset);
            offset = exp_skip_holes(file, offset + EXP_BLOCK_SIZE);
            continue;
        }
        if (head.chunk.id)
            add_chunk(
                source, head.chunk.lane,
                (struct chunk_place){head.chunk.id, offset, false, head.first.packet_size != 0});
        if (head.chunk.state == EXP_CHUNK_OPEN && head.chunk.pending_time)
            source->pending_time = MIN(source->pending_time, head.chunk.pending_time);
        if (head.chunk.id > source->last_visible_id && head.first.packet_size && head.first.time)
            source->pending_time = MIN(source->pending_time, head.first.time);
        offset += head.chunk.size;
    }
    if (!process->running && source->pool->packed_file < 0 && size < process->control.heap_size)
        note_fault(source, EXP_HEAP_FILE, "cut short", size);
}

static bool has_chunk(struct source *source, const struct exp_packed_chunk *record)
{
    const struct lane *lane = find_lane(source, record->lane);
    for (size_t i = 0; i < lane->chunk_count; i++)
        if (lane->chunks[i].id == record->id)
            return true;
    return false;
}

/* After the plain file, because a chunk leaves that only once it is here. */
static void scan_packed(struct source *source)
{
    lane_pool_select(source->pool, source);
    int file = source->pool->packed_file;
    uint64_t size = exp_file_size(file);
    struct exp_packed_chunk record;
    for (uint64_t offset = source->packed_scanned;
         offset + sizeof record <= size &&
         exp_read_at(file, &record, sizeof record, offset) == sizeof record;
         source->packed_scanned = offset) {
        uint64_t end = offset + sizeof record + record.payload_size;
        if (!pack_is_record(&record) || end > size) {
            if (!pack_is_record(&record) ||
                (!source->process->experiment->running && !has_chunk(source, &record)))
                note_fault(source, EXP_PACKED_FILE, "a damaged record", offset);
            break;
        }
        add_chunk(source, record.lane, (struct chunk_place){record.id, offset, true, true});
        if (record.id > source->last_visible_id)
            source->pending_time = MIN(source->pending_time, record.first_time);
        offset = end;
    }
    for (size_t i = 0; i < source->lane_count; i++)
        if (source->lanes[i]->unsorted)
            sort_lane(source->lanes[i]);
}

void chunk_lanes_scan(struct source *source)
{
    const struct exp_process *process = source->process;
    source->last_visible_id = process->running ? process->control.last_chunk_id : UINT64_MAX;
    lane_pool_select(source->pool, source);
    scan_plain(source);
    scan_packed(source);
    if (!process->running && source->packed_scanned < process->control.packed_size)
        note_fault(source, EXP_PACKED_FILE, "cut short", source->packed_scanned);
}

static size_t buffer_share(const struct lane_pool *pool)
{
    return MAX(MIN_BUFFERED_PACKETS, BUFFER_BUDGET / sizeof(Heap_packet) / pool->chunk_lane_count);
}

static bool decode(struct lane_pool *pool, const struct exp_packed_chunk *record, uint64_t offset,
                   Heap_packet *packets)
{
    if (!pool->codec)
        pool->codec = pack_codec_create();
    if (!pool->payload)
        pool->payload = mem_resize(NULL, PACK_MAX_PAYLOAD_SIZE, 1);
    return exp_read_at(pool->packed_file, pool->payload, record->payload_size,
                       offset + sizeof *record) == record->payload_size &&
           pack_decode(pool->codec, pool->payload, record->payload_size, packets,
                       record->packet_count);
}

/* A thread runs for a time slice, so its lane often asks for several parts in a row. */
static bool decode_part(struct lane *lane, const struct exp_packed_chunk *record, uint64_t offset,
                        size_t count)
{
    struct lane_pool *pool = lane->source->pool;
    if (!pool->decoded)
        pool->decoded = mem_zeroed(EXP_CHUNK_MAX_PACKETS, sizeof *pool->decoded);
    if (pool->decoded_source != lane->source || pool->decoded_offset != offset) {
        pool->decoded_source = NULL;
        if (!decode(pool, record, offset, pool->decoded))
            return false;
        pool->decoded_source = lane->source;
        pool->decoded_offset = offset;
    }
    memcpy(lane->buffer, pool->decoded + lane->position, count * sizeof *lane->buffer);
    return true;
}

static bool submit_chunk(struct source *source, struct chunk_place place)
{
    struct lane_pool *pool = source->pool;
    struct exp_packed_chunk record = {0};
    if (place.packed)
        exp_read_at(pool->packed_file, &record, sizeof record, place.offset);
    if (!pack_is_record(&record) || record.packet_count > buffer_share(pool))
        return false;
    void *payload = decode_ahead_reserve(pool->ahead, source, &record);
    if (!payload || exp_read_at(pool->packed_file, payload, record.payload_size,
                                place.offset + sizeof record) != record.payload_size)
        return false;
    decode_ahead_submit(pool->ahead);
    return true;
}

/* Keeps the second thread some chunks ahead of this lane, which has just decoded one. */
static void look_ahead(struct lane *lane)
{
    struct lane_pool *pool = lane->source->pool;
    size_t next = lane->chunk_index + 1, first = MAX(lane->first_unsubmitted, next);
    size_t lead = CHUNKS_AHEAD / MIN(pool->chunk_lane_count, USUAL_BUSY_LANES);
    size_t end = MIN(next + lead, lane->chunk_count);
    if (first >= end || first - next > lead / 2)
        return;
    if (!pool->has_tried_ahead) {
        pool->has_tried_ahead = true;
        /* A codec that has been used allocates no more, so the thread needs no arena of malloc. */
        if ((pool->ahead = decode_ahead_start(pool->codec)))
            pool->codec = NULL;
    }
    lane->first_unsubmitted = first;
    while (pool->ahead && lane->first_unsubmitted < end &&
           submit_chunk(lane->source, lane->chunks[lane->first_unsubmitted]))
        lane->first_unsubmitted++;
    if (lane->first_unsubmitted > first)
        decode_ahead_wake(pool->ahead);
}

static bool decode_whole(struct lane *lane, const struct exp_packed_chunk *record, uint64_t offset)
{
    struct lane_pool *pool = lane->source->pool;
    if (!(pool->ahead && decode_ahead_take(pool->ahead, lane->source, record, &lane->buffer)) &&
        !decode(pool, record, offset, lane->buffer))
        return false;
    if (record->packet_count >= FEWEST_PACKETS_AHEAD)
        look_ahead(lane);
    return true;
}

static size_t read_packed(struct lane *lane, struct chunk_place place)
{
    struct lane_pool *pool = lane->source->pool;
    struct exp_packed_chunk record = {0};
    exp_read_at(pool->packed_file, &record, sizeof record, place.offset);
    lane->chunk_exhausted = true;
    bool valid = pack_is_record(&record) && record.id == place.id;
    if (valid && lane->position >= record.packet_count)
        return 0;
    size_t count = valid ? MIN(record.packet_count - lane->position, buffer_share(pool)) : 0;
    lane->buffer = mem_resize(lane->buffer, count, sizeof *lane->buffer);
    if (!valid || !(count < record.packet_count ? decode_part(lane, &record, place.offset, count)
                                                : decode_whole(lane, &record, place.offset))) {
        note_fault(lane->source, EXP_PACKED_FILE, "a damaged record", place.offset);
        return 0;
    }
    lane->chunk_exhausted = lane->position + count == record.packet_count;
    return count;
}

static bool holds_chunk(int file, struct chunk_place place, struct exp_chunk *chunk)
{
    return exp_read_at(file, chunk, sizeof *chunk, place.offset) == sizeof *chunk &&
           exp_is_chunk(chunk) && chunk->id == place.id;
}

static size_t count_packets(const Heap_packet *packets, size_t limit)
{
    size_t count = 0;
    while (count < limit && packets[count].packet_size == sizeof *packets &&
           (packets[count].packet_type == EXP_PACKET_HEAP ||
            packets[count].packet_type == EXP_PACKET_AUX))
        count++;
    return count;
}

/* False if the packer has taken the chunk away. */
static bool read_plain(struct lane *lane, struct chunk_place place, size_t *count)
{
    struct source *source = lane->source;
    int file = source->pool->plain_file;
    struct exp_chunk chunk;
    if (!holds_chunk(file, place, &chunk))
        return false;
    size_t capacity = (chunk.size - sizeof chunk) / sizeof(Heap_packet);
    size_t wanted = MIN(capacity - MIN(capacity, lane->position), buffer_share(source->pool));
    uint64_t offset = place.offset + sizeof chunk + lane->position * sizeof(Heap_packet);
    Heap_packet *packets = lane->buffer = mem_resize(lane->buffer, wanted, sizeof *packets);
    size_t copied = exp_read_at(file, packets, wanted * sizeof *packets, offset) / sizeof *packets;
    *count = count_packets(packets, copied);
    /* A copy can see a new header without its fields; a second copy has them. */
    if (source->process->running)
        *count = exp_read_at(file, packets, *count * sizeof *packets, offset) / sizeof *packets;
    if (!holds_chunk(file, place, &chunk))
        return false;
    if (source->process->running)
        return true;

    lane->chunk_exhausted = *count < wanted || lane->position + *count >= capacity;
    if (*count < copied ? packets[*count].packet_type != EXP_PACKET_EMPTY : copied < wanted)
        note_fault(source, EXP_HEAP_FILE, *count < copied ? "a damaged packet" : "cut short",
                   offset + *count * sizeof *packets);
    return true;
}

static size_t read_chunk(struct lane *lane)
{
    struct source *source = lane->source;
    if (source->pool->files_owner != source)
        lane_pool_select(source->pool, source);
    size_t count = 0;
    if (!lane->chunks[lane->chunk_index].packed) {
        if (read_plain(lane, lane->chunks[lane->chunk_index], &count))
            return count;
        scan_packed(source);
    }
    struct chunk_place place = lane->chunks[lane->chunk_index];
    if (place.packed)
        return read_packed(lane, place);
    /* The packer keeps no record of a chunk without packets. */
    if (place.has_packets && !source->process->experiment->running)
        note_fault(source, EXP_HEAP_FILE, "changed while it was read", place.offset);
    lane->chunk_exhausted = true;
    return 0;
}

static bool is_visible(const struct lane *lane, size_t index)
{
    return index < lane->chunk_count && lane->chunks[index].id <= lane->source->last_visible_id;
}

size_t chunk_lane_fill(struct lane *lane)
{
    while (is_visible(lane, lane->chunk_index)) {
        /* Asked before reading: only then was the chunk complete when it was read. */
        bool has_successor = is_visible(lane, lane->chunk_index + 1);
        size_t count = lane->chunk_exhausted ? 0 : read_chunk(lane);
        lane->position += count;
        if (count || !has_successor)
            return count;
        lane->chunk_index++;
        lane->position = 0;
        lane->chunk_exhausted = false;
        lane->source->work_done++;
    }
    return 0;
}
