/* gprofng's collector writes blocks in no order, and threads share them. One pass finds each
 * block's oldest packet; a block is then a lane, read and sorted when the merge reaches it. */
#include "experiments/format/layout.h"
#include "experiments/read/lane.h"
#include "experiments/read/packet_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

enum { GPROFNG_BLOCK_SIZE = 65536 };

struct heap_file {
    struct exp_packet_file packets;
    const struct exp_data_file *data_file;
    const struct exp_layout *bound_layout;
    struct exp_heap_binding binding;
    uint64_t packet_offset;
};

static void heap_file_open(struct heap_file *file, struct exp_process *process)
{
    *file = (struct heap_file){.data_file = exp_find_data_file(process, EXP_HEAP_FILE)};
    exp_packet_file_open(&file->packets, process, EXP_HEAP_FILE);
}

static bool heap_file_next(struct heap_file *file, Heap_packet *packet)
{
    struct exp_process *process = file->packets.process;
    for (struct exp_raw_packet raw; exp_packet_file_next(&file->packets, &raw);) {
        const struct exp_layout *layout = exp_find_layout(file->data_file, raw.type);
        if (!layout)
            continue;
        if (layout != file->bound_layout)
            file->binding = exp_bind_heap(layout);
        file->bound_layout = layout;
        file->packet_offset = raw.offset;
        if (file->binding.time && file->binding.type && file->binding.address &&
            exp_convert_heap(&file->binding, raw.bytes, raw.size, packet))
            return true;
        exp_note_damage(process->experiment,
                        "%s/" EXP_HEAP_FILE ": skipped packets that lack the log's fields",
                        process->directory);
    }
    return false;
}

void block_lanes_scan(struct source *source)
{
    struct heap_file file;
    heap_file_open(&file, source->process);
    struct lane *lane = NULL;
    for (Heap_packet packet; heap_file_next(&file, &packet);) {
        if (!lane ||
            file.packet_offset / GPROFNG_BLOCK_SIZE != lane->block_start / GPROFNG_BLOCK_SIZE) {
            lane = source_add_lane(source, (uint32_t)source->lane_count);
            lane->block_start = file.packet_offset;
            lane->earliest = packet.time;
            source->work_total++;
        }
        lane->earliest = MIN(lane->earliest, packet.time);
        lane->block_end = file.packets.offset;
    }
    exp_packet_file_close(&file.packets);
}

/* By insertion, which keeps the order of equal times, and is quick on nearly sorted packets. */
static void sort_last(Heap_packet *packets, size_t count)
{
    Heap_packet last = packets[count - 1];
    size_t place = count - 1;
    for (; place > 0 && packets[place - 1].time > last.time; place--)
        packets[place] = packets[place - 1];
    packets[place] = last;
}

size_t block_lane_fill(struct lane *lane)
{
    if (lane->block_start == lane->block_end)
        return 0;
    struct heap_file file;
    heap_file_open(&file, lane->source->process);
    file.packets.offset = lane->block_start;
    file.packets.end = MIN(file.packets.end, lane->block_end);
    size_t count = 0;
    for (Heap_packet packet; heap_file_next(&file, &packet);) {
        *MEM_APPEND(lane->buffer, count) = packet;
        sort_last(lane->buffer, count);
    }
    exp_packet_file_close(&file.packets);
    lane->block_start = lane->block_end;
    lane->source->work_done++;
    return count;
}
