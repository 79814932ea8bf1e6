/* One query through libdebuginfod, with a line of progress on a terminal. */
#pragma once

#include "analyzer/symbols/debuginfod_servers.h"

/* The caller frees `path` and the log. */
struct sym_client_answer {
    char *path;             /* in the cache; NULL if there is no file */
    const char *failure;    /* NULL if all went well, or the file is just not to be had */
    struct sym_query query; /* without a log if the library cannot be used */
};

/* `path` names the binary to the user. */
struct sym_client_answer sym_client_ask(enum sym_download_kind kind, const char *build_id,
                                        const char *path);
