/* A process's map.xml: what the addresses in its stacks belong to. */
#pragma once

#include "experiments/read/experiment.h"

/* A mapped part of a file, or a named frame. */
struct exp_region {
    uint64_t address, size;
    uint64_t file_offset;
    uint64_t unmap_time; /* absolute, or EXP_TIME_NEVER */
    const char *name;    /* the file's path, or the frame's name */
    bool is_named_frame;
    bool is_profiler; /* one of our own libraries, whose frames are none of the program's */
    struct id_map without_table; /* the frames in it that no unwind table covers */
    struct exp_element *element; /* for `buildid`, `role`, `file`, `line` and any other attribute */
};

struct exp_code_map {
    struct exp_process *process;
    struct exp_region **regions; /* in the file's order */
    size_t region_count;
    bool names_code; /* generated_code.h has something to read */
    struct exp_code_index *index;
};

/* A missing or damaged file is noted as damage, and gives what could be read. */
struct exp_code_map *exp_code_map_load(struct exp_process *process);
void exp_code_map_destroy(struct exp_code_map *map);

/* NULL if nothing covered `address` at that time. Reads on if the file may have grown. */
const struct exp_region *exp_code_map_find(struct exp_code_map *map, uint64_t address,
                                           uint64_t time);
/* The first time from `time` on at which code was unmapped, or EXP_TIME_NEVER. */
uint64_t exp_code_map_next_unmap(const struct exp_code_map *map, uint64_t time);
