/* File access for those who change an experiment from outside its processes. The directory may be
 * writable by others, so no symbolic link in it is followed and only regular files are opened.
 * Root writes to none that another user may have linked into it. Failures set errno. */
#pragma once

#include "experiments/read/files.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

/* Like openat, with close-on-exec; -1 on failure. */
int exp_open_regular(int directory, const char *name, int flags);
int exp_open_directory(int directory, const char *name);

/* A path to what is open, for calls that take one: nothing can swap it for a link. */
struct exp_descriptor_path {
    char text[32];
};
struct exp_descriptor_path exp_descriptor_path(int file);

/* All of it or failure. Reading past the end is ENODATA. */
bool exp_write_at(int file, const void *bytes, size_t size, uint64_t offset);
bool exp_read_whole(int file, void *bytes, size_t size, uint64_t offset);
/* Writes the parts at `*end` and moves that on; after a failure the file ends at `*end` again. */
bool exp_append(int file, const struct iovec *parts, int count, uint64_t *end);

/* Calls `visit` with each name in the directory but `.` and `..`, until it returns false. Returns
 * whether all were visited. */
bool exp_each_entry(int directory, bool (*visit)(int directory, const char *name, void *context),
                    void *context);

/* Whether `name` is that of a descendant's or an MPI rank's directory. */
bool exp_is_member_name(const char *name);
