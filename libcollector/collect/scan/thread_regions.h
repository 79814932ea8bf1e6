/* The stacks, thread-local storage and registers of a held process, and what is dead in them. */
#pragma once

#include "libcollector/collect/scan/hold.h"
#include "libcollector/collect/scan/paint.h"

/* `first_stack` is the one that the kernel made. */
void thread_regions_paint(const struct hold *hold, struct range first_stack,
                          struct range_set *canvas, struct exp_scan_layout *layout);
