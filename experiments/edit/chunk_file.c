#include "experiments/edit/chunk_file.h"

#include "experiments/edit/files.h"

#include <errno.h>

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
        if (!exp_is_chunk(&walk->header) || walk->header.size > end - walk->offset) {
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
