/* What a running process has loaded: whether the collector can join it, and what is to be patched.
 * Nothing here touches the process. */
#pragma once

#include "libcollector/collect/attach/target.h"
#include "libcollector/collect/patch/survey.h"

struct patched_binary {
    const char *path;
    struct survey survey; /* with the process's addresses */
    bool is_essential;    /* the program's malloc is in it */
};

/* Addresses are the process's. */
struct image {
    const char *program;
    struct patched_binary *binaries;
    size_t count;
    struct range_set code;   /* of all binaries */
    struct range_set unsafe; /* a thread there may hold a lock that loading a library needs */
    uint64_t dlopen, dlerror, errno_location;
    uint64_t loader_data, loader_data_size;
    uint64_t stub_room, stub_size; /* unused bytes after some binary's code */
    uint64_t
        collector; /* what its addresses are moved by, if an earlier attachment has loaded it */
    uint64_t attach_function, detach_function; /* in its file */
};

/* `stub_size` is the room that is needed. Failures are as for target_open. */
bool image_read(struct image *image, const struct target *target, struct surveyor *surveyor,
                size_t stub_size, struct exp_error *error);

static inline bool image_is_in_stub(const struct image *image, uint64_t pc)
{
    return pc - image->stub_room < image->stub_size;
}
