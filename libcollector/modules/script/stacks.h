/* The stack hook that adds script frames. */
#pragma once

#include <heapledger/extension.h>
#include <stdbool.h>

/* From initInterface, once the interpreter is known to be there. False on failure. */
bool script_stacks_init(const CollectorInterface *collector);
/* In a forked child. */
void script_stacks_detach(void);
