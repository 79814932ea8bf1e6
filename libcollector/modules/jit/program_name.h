#pragma once

#include <stdbool.h>
#include <string.h>
#include <sys/auxv.h>

/* Of the file that was executed, which the first argument need not be. */
static inline bool program_name_starts_with(const char *start)
{
    const char *path = (const char *)getauxval(AT_EXECFN),
               *slash = path ? strrchr(path, '/') : NULL;
    return path && strncmp(slash ? slash + 1 : path, start, strlen(start)) == 0;
}
