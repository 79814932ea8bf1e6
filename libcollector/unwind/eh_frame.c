#include "libcollector/unwind/eh_frame.h"

#include "libcollector/arch/arch.h"

#include ARCH_HEADER(registers.h)

static uint64_t read_value(struct cfi_cursor *in, uint8_t encoding)
{
    switch (encoding & PE_FORMAT_MASK) {
    case PE_ABSOLUTE:
    case PE_UDATA8:
    case PE_SDATA8:
        return cfi_unsigned(in, 8);
    case PE_ULEB:
        return cfi_uleb(in);
    case PE_SLEB:
        return cfi_sleb(in);
    case PE_UDATA2:
        return cfi_unsigned(in, 2);
    case PE_SDATA2:
        return cfi_signed(in, 2);
    case PE_UDATA4:
        return cfi_unsigned(in, 4);
    case PE_SDATA4:
        return cfi_signed(in, 4);
    default:
        in->failed = true;
        return 0;
    }
}

uintptr_t eh_read_pointer(struct cfi_cursor *in, uint8_t encoding)
{
    uintptr_t position = (uintptr_t)in->at;
    uintptr_t value = read_value(in, encoding);
    if ((encoding & PE_BASE_MASK) == PE_PC_RELATIVE)
        return position + value;
    if (encoding & PE_BASE_MASK)
        in->failed = true;
    return value;
}

static struct cfi_cursor cursor_at(const struct eh_table *table, uintptr_t address)
{
    struct cfi_cursor in = {table->begin, table->end, false};
    cfi_skip(&in, address - (uintptr_t)table->begin);
    return in;
}

/* Returns a cursor over the body of the CIE or FDE at `address`. */
static struct cfi_cursor open_record(const struct eh_table *table, uintptr_t address)
{
    struct cfi_cursor in = cursor_at(table, address);
    uint64_t length = cfi_unsigned(&in, 4);
    if (length == UINT32_MAX)
        length = cfi_unsigned(&in, 8);
    const uint8_t *body = in.at;
    cfi_skip(&in, length);
    return (struct cfi_cursor){body, in.at, in.failed};
}

static bool read_augmentation(struct cfi_cursor *in, const uint8_t *letters, struct eh_entry *entry)
{
    uint64_t size = cfi_uleb(in);
    struct cfi_cursor data = *in;
    if (!cfi_skip(in, size))
        return false;
    data.end = in->at;
    for (; *letters; letters++) {
        if (*letters == 'R')
            entry->address_encoding = (uint8_t)cfi_unsigned(&data, 1);
        else if (*letters == 'P')
            read_value(&data, (uint8_t)cfi_unsigned(&data, 1));
        else if (*letters == 'L')
            cfi_skip(&data, 1);
        else if (*letters == 'S')
            entry->is_signal_frame = true;
        else
            return false;
    }
    return !data.failed;
}

static bool read_cie(struct cfi_cursor in, struct eh_entry *entry, bool *augmented)
{
    uint64_t id = cfi_unsigned(&in, 4);
    uint64_t version = cfi_unsigned(&in, 1);
    const uint8_t *letters = in.at;
    while (cfi_unsigned(&in, 1))
        ;
    /* Only in `.debug_frame`: the sizes of an address and of a segment's selector. */
    if (version == 4 && cfi_unsigned(&in, 2) == sizeof(uintptr_t))
        version = 3;
    entry->code_alignment = cfi_uleb(&in);
    entry->data_alignment = cfi_sleb(&in);
    uint64_t return_column = version == 1 ? cfi_unsigned(&in, 1) : cfi_uleb(&in);
    if (in.failed || id != 0 || (version != 1 && version != 3) || return_column != REGISTER_PC)
        return false;
    *augmented = *letters != '\0';
    if (*augmented && (*letters != 'z' || !read_augmentation(&in, letters + 1, entry)))
        return false;
    entry->initial_program = in;
    return true;
}

static bool read_fde(const struct eh_table *table, uintptr_t address, struct eh_entry *entry)
{
    *entry = (struct eh_entry){0};
    struct cfi_cursor in = open_record(table, address);
    uintptr_t position = (uintptr_t)in.at;
    uint64_t cie_distance = cfi_unsigned(&in, 4);
    bool augmented;
    if (!cie_distance || !read_cie(open_record(table, position - cie_distance), entry, &augmented))
        return false;
    entry->start = eh_read_pointer(&in, entry->address_encoding);
    entry->end = entry->start + read_value(&in, entry->address_encoding);
    if (augmented)
        cfi_skip(&in, cfi_uleb(&in));
    entry->program = in;
    return !in.failed;
}

/* The index is sorted pairs of 32-bit offsets: the code's, then its FDE's. */
static uintptr_t index_value(uintptr_t base, const uint8_t *index, uint64_t position)
{
    int32_t offset;
    memcpy(&offset, index + position * sizeof offset, sizeof offset);
    return base + (uintptr_t)(intptr_t)offset;
}

bool eh_find_entry(const struct eh_table *table, uintptr_t address, struct eh_entry *entry)
{
    struct cfi_cursor in = cursor_at(table, (uintptr_t)table->header);
    uint64_t version = cfi_unsigned(&in, 1);
    uint8_t frame_encoding = (uint8_t)cfi_unsigned(&in, 1);
    uint8_t count_encoding = (uint8_t)cfi_unsigned(&in, 1);
    uint64_t index_encoding = cfi_unsigned(&in, 1);
    read_value(&in, frame_encoding);
    uint64_t count = read_value(&in, count_encoding);
    const uint8_t *index = in.at;
    if (version != 1 || index_encoding != (PE_DATA_RELATIVE | PE_SDATA4) || count == 0 ||
        count > UINT32_MAX || !cfi_skip(&in, count * 2 * sizeof(int32_t)))
        return false;
    uint64_t low = 0, high = count;
    while (high - low > 1) {
        uint64_t middle = (low + high) / 2;
        if (index_value(table->code_base, index, middle * 2) <= address)
            low = middle;
        else
            high = middle;
    }
    return read_fde(table, index_value((uintptr_t)table->header, index, low * 2 + 1), entry) &&
           entry->start <= address && address < entry->end;
}
