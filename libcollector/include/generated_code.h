/* What the core and the module for JITs share. */
#pragma once

#include <heapledger/module.h>
#include <stdbool.h>

/* Set by a module whose runtime keeps its frames on stacks of its own, as Erlang does. Only then
 * does the unwinder follow a frame pointer that leads off the current stack. */
extern HEAPLEDGER_EXPORT __attribute__((weak)) bool __collector_code_has_own_stacks;
