#include "experiments/upkeep/chunk_file.h"

#include "experiments/upkeep/files.h"

#include <errno.h>

static bool is_chunk(const struct exp_chunk *header, uint64_t room)
{
    return header->packet_size == sizeof *header && header->packet_type == EXP_PACKET_CHUNK &&
           header->size >= EXP_CHUNK_MIN_SIZE && header->size <= EXP_CHUNK_MAX_SIZE &&
           header->size % EXP_BLOCK_SIZE == 0 && header->size <= room;
}

enum chunk_step chunk_walk_next(struct chunk_walk *walk, uint64_t end)
{
    while (walk->next < end) {
        walk->offset = walk->next;
        if (!exp_read_whole(walk->file, &walk->header, sizeof walk->header, walk->offset))
            return CHUNK_ERROR;
        if (walk->header.packet_size == 0) {
            walk->next = exp_skip_holes(walk->file, walk->offset + EXP_BLOCK_SIZE);
            continue;
        }
        if (!is_chunk(&walk->header, end - walk->offset)) {
            errno = EBADMSG;
            return CHUNK_ERROR;
        }
        walk->next += walk->header.size;
        return CHUNK_FOUND;
    }
    return CHUNK_END;
}

size_t chunk_packet_count(struct exp_chunk *chunk, uint32_t size)
{
    const Heap_packet *packets = exp_chunk_packets(chunk);
    size_t count = 0, capacity = chunk_capacity(size);
    while (count < capacity && packets[count].packet_size != 0)
        count++;
    return count;
}
