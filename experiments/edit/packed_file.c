#include "experiments/edit/packed_file.h"

#include "experiments/base/memory.h"
#include "experiments/edit/files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>

static int compare_ids(const void *a, const void *b)
{
    uint64_t first = ((const struct packed_entry *)a)->record.id;
    uint64_t second = ((const struct packed_entry *)b)->record.id;
    return (first > second) - (first < second);
}

static bool damaged(void)
{
    errno = EBADMSG;
    return false;
}

bool packed_index_read(struct packed_index *index, int file)
{
    *index = (struct packed_index){NULL, 0, 0};
    struct stat status;
    if (fstat(file, &status) != 0)
        return false;
    uint64_t size = (uint64_t)status.st_size;
    while (size - index->end >= sizeof(struct exp_packed_chunk)) {
        struct packed_entry entry = {.payload_offset = index->end + sizeof entry.record};
        if (!exp_read_whole(file, &entry.record, sizeof entry.record, index->end))
            return false;
        if (!pack_is_record(&entry.record))
            return damaged();
        if (entry.record.payload_size > size - entry.payload_offset)
            break;
        *MEM_APPEND(index->entries, index->count) = entry;
        index->end = entry.payload_offset + entry.record.payload_size;
    }
    if (index->count)
        qsort(index->entries, index->count, sizeof *index->entries, compare_ids);
    for (size_t i = 1; i < index->count; i++)
        if (index->entries[i].record.id == index->entries[i - 1].record.id)
            return damaged();
    return true;
}

bool packed_index_has(const struct packed_index *index, uint64_t id)
{
    const struct packed_entry wanted = {.record.id = id};
    return index->count &&
           bsearch(&wanted, index->entries, index->count, sizeof wanted, compare_ids);
}

void packed_batch_add(struct packed_batch *batch, struct pack_codec *codec, enum pack_effort effort,
                      struct exp_chunk *chunk, size_t count)
{
    const Heap_packet *packets = exp_chunk_packets(chunk);
    size_t size;
    const void *payload = pack_encode(codec, effort, packets, count, &size);
    struct exp_packed_chunk record = {
        .magic = EXP_PACKED_MAGIC,
        .payload_size = (uint32_t)size,
        .id = chunk->id,
        .lane = chunk->lane,
        .packet_count = (uint32_t)count,
        .first_time = packets[0].time,
        .last_time = packets[count - 1].time,
    };
    memcpy(batch->bytes + batch->size, &record, sizeof record);
    memcpy(batch->bytes + batch->size + sizeof record, payload, size);
    batch->size += sizeof record + size;
}

bool packed_batch_write(struct packed_batch *batch, int file, uint64_t *end)
{
    const struct iovec all = {batch->bytes, batch->size};
    batch->size = 0;
    return all.iov_len == 0 || exp_append(file, &all, 1, end);
}
