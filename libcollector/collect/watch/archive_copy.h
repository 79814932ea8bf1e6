/* Writes one file into `archives/`, a slice at a time. It gets its name only when it is whole. */
#pragma once

#include "libcollector/collect/watch/archive_extract.h"

struct archive_copy {
    struct archive_copy *next;
    struct sym_elf *source;
    const char *name;        /* relative to `archives/` */
    const char *second_name; /* a link, made if the name is free; or NULL */
    bool stays_whole;        /* for a file that is known by its checksum */
    int file;                /* -1 until the first slice */
    struct extract *extract; /* NULL if the whole file is copied */
    size_t done;             /* of the whole file */
};

/* One copy at a time. A failure sets errno and leaves nothing behind. */
enum copy_progress archive_copy_step(struct archive_copy *copy, int top);
