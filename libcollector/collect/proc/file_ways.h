/* The paths in /proc that may lead to a file which a process has mapped. Only the first two reach
 * one that has been replaced, and only root may take the second. */
#pragma once

#include "experiments/base/proc_path.h"
#include "experiments/base/string_set.h"

struct file_ways {
    const char *as_program, *by_mapping, *under_root;
};

/* `start` and `end` are those of one whole mapping. The paths lie in `strings`. */
static inline struct file_ways file_ways_of(struct string_set *strings, uint32_t id, uint64_t start,
                                            uint64_t end, const char *path)
{
    return (struct file_ways){string_set_intern(strings, proc_path(id, "exe").text),
                              string_set_format(strings, "%s/%" PRIx64 "-%" PRIx64,
                                                proc_path(id, "map_files").text, start, end),
                              string_set_format(strings, "%s%s", proc_path(id, "root").text, path)};
}
