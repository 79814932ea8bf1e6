/* What a pointer snapshot says before its pointers: the parts of the process's memory. */
#pragma once

#include "experiments/format/scan.h"

#include <stddef.h>

/* Which pages `collect` reads. It is not stored. */
enum exp_scan_reading { EXP_READ_NOTHING, EXP_READ_PRIVATE, EXP_READ_PRESENT };

struct exp_scan_region {
    uint64_t start, size;
    enum exp_scan_role role;
    uint32_t owner;
    enum exp_scan_reading reading;
};

struct exp_scan_object {
    char *path;
    uint64_t start;
    uint64_t bias;             /* added to the addresses in its file */
    uint64_t file_size, mtime; /* 0 if the file could not be found */
};

/* A pointer that lies outside memory. */
struct exp_scan_loose {
    uint64_t value;
    enum exp_scan_role role;
    uint32_t owner;
};

/* Starts zeroed. */
struct exp_scan_layout {
    struct exp_scan_object *objects;
    size_t object_count;
    struct exp_scan_region *regions; /* in order, and without overlap */
    size_t region_count;
    struct exp_scan_loose *loose;
    size_t loose_count;
};

void exp_scan_layout_clear(struct exp_scan_layout *layout);
void exp_scan_add_loose(struct exp_scan_layout *layout, uint64_t value, enum exp_scan_role role,
                        uint32_t owner);
/* Or NULL. */
const struct exp_scan_region *exp_scan_region_at(const struct exp_scan_layout *layout,
                                                 uint64_t address);

/* Sets the magic number and the checksum. */
void exp_scan_seal(struct exp_scan_header *header);
