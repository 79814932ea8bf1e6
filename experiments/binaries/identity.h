#pragma once

#include <stdint.h>

/* A binary, as the load map describes it. With no build ID and no size, it cannot be verified. */
struct sym_identity {
    const char *path;
    const char *build_id;    /* hex; NULL or empty if there is none */
    uint64_t file_size;      /* 0 if not recorded */
    int64_t mtime;           /* seconds since 1970; counts only beside file_size */
    const char *archive_dir; /* the experiment's archive directory, or NULL */
};
