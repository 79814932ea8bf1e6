/* Which libraries enter the program, and what each needs in its environment. */
#pragma once

#include "libcollector/collect/options/options.h"

#define MODULES_CORE_LIBRARY "libcollector.so"

/* The real path of the folder with our libraries. */
const char *modules_directory(void);

/* Sets the chosen modules' variables in our environment, which the program inherits. Returns our
 * part of LD_PRELOAD, which the caller frees. `way` is the program's path to our folder, if it has
 * one of its own. */
char *modules_choose(const struct options *options, const char *way);
