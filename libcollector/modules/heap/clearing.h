/* Under `--scan on`, new blocks are cleared: old pointers in a part that the program never writes
 * would keep lost blocks reachable. Hook-safe. */
#pragma once

#include <stddef.h>

/* The bytes that the allocator has granted; 0 if it does not say. */
size_t clearing_room(const void *block);
/* All but the first `kept` bytes. */
void clearing_wipe(void *block, size_t size, size_t kept);
