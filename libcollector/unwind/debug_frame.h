/* Makes an unwind table of a `.debug_frame` section, which differs from `.eh_frame` in little more
 * than its links. Hook-safe; trusts no byte it reads. */
#pragma once

#include "libcollector/unwind/eh_frame.h"

#include <stddef.h>

/* The room for a section of this size and its index. */
size_t debug_frame_room(size_t size);

/* Rewrites the section at the start of `room`, for an object with this load bias. */
struct eh_table debug_frame_convert(uint8_t *room, size_t size, uintptr_t bias);
