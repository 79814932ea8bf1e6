/* What the logs say about a recording of `collect -P`. */
#pragma once

#include "analyzer/model/attachment.h"
#include "experiments/read/experiment.h"

bool process_is_attached(const struct exp_process *process);
/* It has blocks from before the recording. An image after an exec has none. */
bool process_began_in_mid_life(const struct exp_process *process);
/* The attached recording has ended, and the process went on. */
bool process_was_detached(const struct exp_process *process);
/* The user has ended an attached recording, so nothing is missing from it. */
bool stop_is_normal_detach(const struct exp_process *process);

enum attachment attachment_of(const struct experiment *experiment);
