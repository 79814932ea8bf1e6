/* /proc/PID/pagemap. Reading a page that was never touched would give the process page tables for
 * it, so whoever reads its memory asks here first. */
#pragma once

#include "experiments/read/files.h"
#include "experiments/write/syscall.h"

#include <stdio.h>

/* An entry for each page from that of `address` on. False if the kernel does not say; the file may
 * be NULL. */
static inline bool page_map_read(FILE *file, uint64_t address, uint64_t *entries, size_t count)
{
    size_t size = count * sizeof *entries;
    return file && exp_read_at(fileno(file), entries, size,
                               address / EXP_PAGE_SIZE * sizeof *entries) == size;
}

/* Resident, or swapped. */
static inline bool page_was_touched(uint64_t entry)
{
    return entry >> 62;
}

static inline bool page_is_shared(uint64_t entry)
{
    return entry >> 61 & 1;
}
