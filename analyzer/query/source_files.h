/* The text of the source files that frames name. */
#pragma once

#include "analyzer/model/model.h"

/* Its lines, or none and a warning. It looks under each directory with ever less of the path, and
 * then where the file was compiled. */
struct string_list source_file_read(struct model *model, const struct string_list *directories,
                                    const char *path);
