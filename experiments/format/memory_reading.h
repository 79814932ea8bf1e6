/* `memory.samples`, in the top directory: the resident memory of the tree's processes, as `collect`
 * read it from /proc. A run of records in time order; a last one that is cut short does not count.
 * A record is this header, `range_count` ranges, and the process's lineage, ended and padded to a
 * multiple of 8 bytes by NULs. */
#pragma once

#include <stdint.h>

#define EXP_READING_FILE "memory.samples"
#define EXP_READING_MAGIC UINT32_C(0x534d4c48) /* "HLMS" */

/* Each resident page is in exactly one part, so the parts add up to the resident size. */
enum exp_memory_part {
    EXP_MEMORY_BREAK,     /* the heap segment */
    EXP_MEMORY_ANONYMOUS, /* private mappings: arenas, the program's own, zero-filled data */
    EXP_MEMORY_STACKS,
    EXP_MEMORY_FILES,    /* code and data of binaries, and mapped files */
    EXP_MEMORY_SHARED,   /* System V, POSIX and anonymous shared memory */
    EXP_MEMORY_PROFILER, /* the experiment's files, our libraries and our own mappings */
    EXP_MEMORY_PART_COUNT
};

enum exp_memory_range_flag {
    EXP_RANGE_BREAK = 1 << 0,      /* counted in EXP_MEMORY_BREAK; else in EXP_MEMORY_ANONYMOUS */
    EXP_RANGE_AFTER_FILE = 1 << 1, /* starts where a binary's data ends, as zero-filled data does */
    EXP_RANGE_KNOWS_SHARED = 1 << 2, /* older readings have no `shared_pages` */
};

#define EXP_SHARED_PAGE_SIZE 4096

/* One mapping. The kernel joins neighbours that are alike, so it may stem from several calls. */
struct exp_memory_range {
    uint64_t address;
    uint64_t size;
    uint64_t resident;
    uint32_t flags;
    uint32_t shared_pages; /* resident in another process too, as after a fork */
};
_Static_assert(sizeof(struct exp_memory_range) == 32, "on-disk size");

/* A reading lists the mappings with most resident bytes, by address, up to this many. */
#define EXP_MEMORY_MAX_RANGES 256

enum exp_reading_flag {
    EXP_READING_REQUESTED = 1 << 0, /* the process asked for it, at a marker or at its exit */
};

struct exp_reading_header {
    uint32_t magic;
    uint32_t size; /* of the whole record */
    uint64_t time; /* absolute, on the packet clock: the middle of the reading */
    uint32_t pid;
    uint16_t flags;
    uint16_t range_count;
    uint64_t resident[EXP_MEMORY_PART_COUNT]; /* bytes */
    uint64_t swapped;
    uint64_t peak_resident; /* the kernel's high-water mark so far, with the profiler's part */
    uint64_t reserved;
};
_Static_assert(sizeof(struct exp_reading_header) == 96, "on-disk size");

static inline uint64_t exp_memory_resident(const struct exp_reading_header *header)
{
    uint64_t total = 0;
    for (int part = 0; part < EXP_MEMORY_PART_COUNT; part++)
        total += header->resident[part];
    return total;
}
