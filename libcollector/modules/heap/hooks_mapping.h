#pragma once

#include "experiments/format/functions.h"

/* The hook for a patched entry of libc's, which from now on is reached as `original`. */
void *mapping_hook_for(enum exp_function function, void *original);
