/* How an attached process gives up its experiment. Other threads may still be on their way into a
 * hook, so nothing is unmapped: private memory takes the place of the files. All hook-safe. */
#pragma once

#include "experiments/format/attachment.h"

/* Takes over descriptors, to close them with the experiment. */
void release_keep_doors(const int32_t descriptors[EXP_DOOR_COUNT]);
/* Whether an exec would close the way by which the next image has to reach the experiment. */
bool release_holds_doors(void);

/* Whether it is too late to have a new program record. */
bool release_is_near(void);
void release_now(void);
/* For a process that does not record: does it if the process will never record again. */
void release_if_over(void);
/* In a child that was forked while another thread did it, or was attaching. */
void release_finish(void);
