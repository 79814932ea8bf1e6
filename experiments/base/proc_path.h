/* The path of a process's or a thread's file in /proc. */
#pragma once

#include <inttypes.h>
#include <stdio.h>

struct proc_path {
    char text[80];
};

static inline struct proc_path proc_path(uint32_t number, const char *name)
{
    struct proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/%" PRIu32 "/%s", number, name);
    return path;
}
