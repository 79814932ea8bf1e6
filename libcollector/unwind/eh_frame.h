/* Finds the entry of `.eh_frame` that describes an address. Hook-safe; trusts no byte it reads. */
#pragma once

#include "libcollector/unwind/cursor.h"

enum pointer_encoding {
    PE_ABSOLUTE = 0x00,
    PE_ULEB = 0x01,
    PE_UDATA2 = 0x02,
    PE_UDATA4 = 0x03,
    PE_UDATA8 = 0x04,
    PE_SLEB = 0x09,
    PE_SDATA2 = 0x0a,
    PE_SDATA4 = 0x0b,
    PE_SDATA8 = 0x0c,
    PE_FORMAT_MASK = 0x0f,
    PE_PC_RELATIVE = 0x10,
    PE_DATA_RELATIVE = 0x30,
    PE_BASE_MASK = 0x70,
};

struct eh_table {
    const uint8_t *begin, *end; /* every read stays between these */
    const uint8_t *header;      /* `.eh_frame_hdr` */
    uintptr_t code_base;        /* what its index counts code from; a linker's, from the header */
};

struct eh_entry {
    uintptr_t start, end; /* the code it covers */
    uint64_t code_alignment, data_alignment;
    uint8_t address_encoding;
    bool is_signal_frame;
    struct cfi_cursor initial_program, program;
};

bool eh_find_entry(const struct eh_table *table, uintptr_t address, struct eh_entry *entry);

/* Reads a pointer in one of the DW_EH_PE encodings. */
uintptr_t eh_read_pointer(struct cfi_cursor *in, uint8_t encoding);
