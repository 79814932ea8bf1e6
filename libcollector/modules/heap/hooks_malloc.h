#pragma once

#include "experiments/format/functions.h"

/* The hook for a patched entry of the program's malloc or free. */
void *malloc_hook_for(enum exp_function function);
