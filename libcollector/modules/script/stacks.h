/* The stack hook that adds script frames. */
#pragma once

#include <heapledger/extension.h>
#include <link.h>
#include <stdbool.h>

/* Once the interpreter is known to be there. False on failure. */
bool script_stacks_init(const CollectorInterface *collector);
/* Names the native function that runs script code. Until that is known, any stack may be in it. */
void script_stacks_find_loop(const struct link_map *binary, const char *name);
/* Hook-safe. The same for a loop that has no symbol. */
void script_stacks_set_loop(uintptr_t start, size_t size);
/* An interpreter that dlclose could unload, or NULL. It is read only while it is among the callers.
 */
void script_stacks_set_plug_in(const struct link_map *binary);
/* Whether that one was unloaded before this newcomer came. */
bool script_stacks_may_replace(const struct link_map *binary);
/* In a forked child. */
void script_stacks_detach(void);
