/* Notices each binary that comes into the process, before any of its code runs. */
#pragma once

#include <link.h>

/* Looks at all that is loaded, unless that was done. Only before the program has threads. */
void arrivals_note_start(void);

int arrivals_add_hook(void (*hook)(const struct link_map *library));
void arrivals_forget_hooks(void);
