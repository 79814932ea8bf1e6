/* What each part of a held process's memory is, and which parts are worth reading. */
#pragma once

#include "experiments/pack/scan_layout.h"
#include "libcollector/collect/scan/hold.h"

/* Fills in the regions and objects, and adds what threads hold outside memory. The profiler's own
 * memory is in no region. A failure is noted in the subject. */
bool regions_survey(const struct hold *hold, bool is_automatic, struct exp_scan_layout *layout);
