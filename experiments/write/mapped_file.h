/* A file that grows and is written through sliding windows, and keeps no descriptor. Space is
 * reserved before it is touched, so a full disk is an error and never SIGBUS. All of it is
 * hook-safe while signals are blocked; failures return an errno value. */
#pragma once

#include "experiments/format/chunk.h"
#include "experiments/format/control.h"

#include <stdbool.h>
#include <stddef.h>

#define EXP_PATH_SIZE 4096
#define EXP_WINDOW_SIZE EXP_CHUNK_MAX_SIZE
#define EXP_APPEND_MAX_SIZE (EXP_WINDOW_SIZE / 2)

/* Returned in place of an errno value when the tree's size limit is reached. */
#define EXP_OVER_SIZE_LIMIT (-1)

struct exp_folder {
    char path[EXP_PATH_SIZE];
    size_t length;
    uint32_t file_mode;
    long user;             /* who we were when we took it */
    struct exp_tree *tree; /* charged for reserved space; may be NULL */
};

struct exp_file {
    struct exp_folder *folder;
    const char *name;
    uint64_t *used;
    uint64_t reserved;
    uint64_t length;
    char *window;
    uint64_t window_offset;
};

int exp_folder_init(struct exp_folder *folder, const char *path, struct exp_tree *tree);
/* The path of a file in the folder, until the next call. */
const char *exp_folder_file(struct exp_folder *folder, const char *name);

/* Opens a file for reading and writing, and returns the kernel's result. A new one is as open as
 * its folder, whatever umask the program has chosen. */
long exp_folder_open(struct exp_folder *folder, const char *name, int flags);

/* Whether a file may be this long without SIGXFSZ. */
bool exp_file_length_allowed(uint64_t length);
/* Makes the mapped pages writable without a later fault. */
int exp_reserve_pages(void *start, size_t size);

/* `name` and `used`, which counts the bytes in use, must outlast the file. */
int exp_file_create(struct exp_file *file, struct exp_folder *folder, const char *name,
                    uint64_t *used);
void exp_file_close(struct exp_file *file);

/* Lengthens the file without reserving space, for when its path is about to go out of reach. */
int exp_file_lengthen(struct exp_file *file, uint64_t length);

/* Room for `size` bytes at the end. Fill it, then call exp_file_commit. */
int exp_file_claim(struct exp_file *file, size_t size, char **room);
void exp_file_commit(struct exp_file *file, size_t size);
/* Appends, writing the first `head_size` bytes (1 or 4) last. */
int exp_file_append(struct exp_file *file, const void *data, size_t size, size_t head_size);

/* Slides `*window`, of `size` bytes, to where the next region will begin; a new window is made if
 * that is NULL. After a failure a window's content is undefined. */
int exp_file_show_end(struct exp_file *file, void **window, size_t size);
/* Adds `size` reserved bytes, whole pages, which a window shows at `place`. */
int exp_file_add_region(struct exp_file *file, size_t size, void *place);
