#include "libcollector/unwind/debug_frame.h"

#define CIE_ID UINT32_MAX

/* The start of a function's record, and an entry of `.eh_frame_hdr`. */
struct fde_start {
    uint32_t length, cie;
    uint64_t address, size;
};

struct index_entry {
    int32_t code, fde;
};

struct index {
    uint8_t version, frame_encoding, count_encoding, entry_encoding;
    uint32_t frame, count;
    struct index_entry entries[];
};

static size_t index_offset(size_t size)
{
    return (size + _Alignof(struct index) - 1) & -_Alignof(struct index);
}

size_t debug_frame_room(size_t size)
{
    return index_offset(size) + sizeof(struct index) +
           size / sizeof(struct fde_start) * sizeof(struct index_entry);
}

/* Shell's sort, since qsort allocates. */
static void sort(struct index_entry *entries, size_t count)
{
    for (size_t gap = count; gap > 1;) {
        gap = gap < 5 ? 1 : gap * 5 / 11;
        for (size_t i = gap; i < count; i++) {
            struct index_entry held = entries[i];
            size_t at = i;
            for (; at >= gap && entries[at - gap].code > held.code; at -= gap)
                entries[at] = entries[at - gap];
            entries[at] = held;
        }
    }
}

static void convert_fde(uint8_t *record, size_t offset, uintptr_t bias, struct index *index)
{
    struct fde_start fde;
    memcpy(&fde, record, sizeof fde);
    /* The linker leaves 0 or -1 for a function that it has dropped. */
    if (fde.address == 0 || fde.address > INT32_MAX || fde.cie >= offset)
        return;
    index->entries[index->count++] =
        (struct index_entry){(int32_t)fde.address, (int32_t)(record - (uint8_t *)index)};
    fde.cie = (uint32_t)(offset + offsetof(struct fde_start, cie)) - fde.cie;
    fde.address += bias;
    memcpy(record, &fde, sizeof fde);
}

struct eh_table debug_frame_convert(uint8_t *room, size_t size, uintptr_t bias)
{
    struct index *index = (struct index *)(room + index_offset(size));
    *index = (struct index){1, PE_UDATA4, PE_UDATA4, PE_DATA_RELATIVE | PE_SDATA4, 0, 0};
    for (struct cfi_cursor in = {room, room + size, false}; in.at < in.end;) {
        size_t offset = (size_t)(in.at - room);
        uint64_t length = cfi_unsigned(&in, sizeof(uint32_t));
        struct cfi_cursor body = in;
        if (!cfi_skip(&in, length))
            break;
        if (length >= sizeof(uint32_t) && cfi_unsigned(&body, sizeof(uint32_t)) == CIE_ID)
            memset(room + offset + sizeof(uint32_t), 0, sizeof(uint32_t));
        else if (sizeof(uint32_t) + length >= sizeof(struct fde_start))
            convert_fde(room + offset, offset, bias, index);
    }
    sort(index->entries, index->count);
    return (struct eh_table){room, (uint8_t *)(index->entries + index->count), (uint8_t *)index,
                             bias};
}
