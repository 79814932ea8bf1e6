/* The file system that holds the experiment. A process that writes to a mapped page gets SIGBUS if
 * the file system needs new space for it and has none. Most need it only once, when the page is
 * reserved; those that copy on write need it again after every writeback. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct volume {
    int directory; /* the experiment's; not ours to close */
    const char *name;
    uint64_t room_at_start;
    bool may_be_on_network;
    bool copies_on_write;
    bool is_safe_when_full;
};

/* Call it while the directory is empty: where it can, it has files to come overwritten in place. */
struct volume volume_prepare(int directory);

/* Tells the user if a full disk could harm the program or the recording. */
void volume_warn(const struct volume *volume, const char *experiment);

/* Whether the recording should stop while its processes can still note that. The experiment has
 * taken `used` bytes. */
bool volume_is_nearly_full(const struct volume *volume, uint64_t used);
