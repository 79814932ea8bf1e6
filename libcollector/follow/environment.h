/* The variables that carry the collector into the next image. Usable in a vfork child. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

const char *environment_value(char *const *variables, const char *name);

/* Makes the process's own variables name it as the parent, for `system` and raw exec calls. */
void environment_adopt(char **variables);

/* Whether a program started with these variables would load the collector. */
bool environment_is_complete(char *const *variables);

/* The room that environment_rewrite needs. */
size_t environment_size(char *const *variables);

/* A copy in `room` with all of our variables, or with none. */
char **environment_rewrite(char *const *variables, bool traced, void *room);

/* Whether this path is among our entries of LD_PRELOAD. */
bool environment_is_our_library(const char *entry, size_t length);
