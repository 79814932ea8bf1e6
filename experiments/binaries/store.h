/* The texts that come of reading binaries, and the last resort for finding one. Starts zeroed. */
#pragma once

#include "experiments/base/string_set.h"

struct sym_store;

enum sym_download_kind { SYM_DOWNLOAD_BINARY, SYM_DOWNLOAD_DEBUG_FILE };

/* The file with that build ID, or NULL. `path` is the binary's, for progress and problems. */
typedef struct sym_elf *sym_downloader(struct sym_store *store, enum sym_download_kind kind,
                                       const char *build_id, const char *path);

struct sym_store {
    struct string_set strings;  /* names and paths */
    struct string_set problems; /* one line each, naming the file */
    struct id_map symbols;      /* from a demangled name to its symbol, both in `strings` */
    sym_downloader *download;   /* NULL in `collect` */
};
