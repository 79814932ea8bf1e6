/* What the exports of findings share. */
#pragma once

#include "analyzer/commands/analysis.h"

#define EXPORT_USAGE "[OPTION...] EXPERIMENT... -o FILE"
// clang-format off
#define EXPORT_PATH_OPTION(path) {"o", "FILE", "write here; - is standard output", path, NULL}
// clang-format on

/* After the options are parsed. `path` is that option's value. */
bool export_prepare(struct analysis *analysis, const char *path, struct exp_error *error);
/* NULL on failure. */
FILE *export_open(const char *path, struct exp_error *error);
/* Then prints the warnings. */
bool export_close(struct analysis *analysis, FILE *file, const char *path, struct exp_error *error);
