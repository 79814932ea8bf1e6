/* Writes one file into `archives/`, a slice at a time. It gets its name only when it is whole. */
#pragma once

#include "experiments/binaries/elf_file.h"

struct archive_copy {
    struct archive_copy *next;
    struct sym_elf *source;
    const char *name;        /* relative to `archives/` */
    const char *second_name; /* a link, made if the name is free; or NULL */
    int file;                /* -1 until the first slice */
    size_t done;
};

enum copy_progress { COPY_DONE, COPY_MORE, COPY_FAILED };

/* One copy at a time. A failure sets errno and leaves nothing behind. */
enum copy_progress archive_copy_step(struct archive_copy *copy, int top);
