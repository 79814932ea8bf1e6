/* Lets single users at a file through its POSIX access control list, and takes that back. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct access_entry {
    uint16_t tag, rights;
    uint32_t id;
};

struct access_list {
    int file;
    struct access_entry *entries; /* as they were at first */
    size_t count;
};

/* Takes over the open file. This and the next set errno. */
bool access_list_init(struct access_list *list, int file);
/* Gives these users `rights`, a sum of R_OK, W_OK and X_OK. All others keep what they had at first.
 */
bool access_list_grant(const struct access_list *list, const uint32_t *users, size_t count,
                       uint16_t rights);
/* Puts back the first list, and closes the file. */
void access_list_deinit(struct access_list *list);
