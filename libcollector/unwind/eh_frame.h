/* Finds the entry of `.eh_frame` that describes an address. Hook-safe; trusts no byte it reads. */
#pragma once

#include "libcollector/unwind/cursor.h"

struct eh_table {
    const uint8_t *begin, *end; /* every read stays between these */
    const uint8_t *header;      /* `.eh_frame_hdr` */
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
