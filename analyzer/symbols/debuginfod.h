/* Files from the debuginfod servers in DEBUGINFOD_URLS, or from their client library's cache. */
#pragma once

#include "experiments/binaries/store.h"

/* A sym_downloader. All symbolizers share what is known of the servers. */
struct sym_elf *sym_debuginfod_download(struct sym_store *store, enum sym_download_kind kind,
                                        const char *build_id, const char *path);
