/* Gives parts of the mapped memory their roles. A later coat covers an earlier one. */
#pragma once

#include "experiments/base/range_set.h"
#include "experiments/pack/scan_layout.h"

void paint_base(struct range_set *canvas, struct exp_scan_region region);
/* Only what has a base. A region that is not read stays so; the globals of a library that become
 * the allocator's stay that library's. */
void paint(struct range_set *canvas, uint64_t start, uint64_t end, enum exp_scan_role role,
           uint32_t owner, bool is_read);
/* Moves the regions to the layout, in order. */
void paint_finish(struct range_set *canvas, struct exp_scan_layout *layout);
