/* Inside the replay: what `collect` has seen of the processes from outside, namely the readings of
 * resident memory and the notes of levels. Times are on the packet clock. */
#pragma once

#include "analyzer/replay/family.h"

struct observations;

/* For the model's last experiment, whose window is known. Tells the family when each process that
 * was killed was last seen. */
struct observations *observations_open(struct model *model, struct experiment *experiment,
                                       struct family *family, uint64_t start_time);
void observations_close(struct observations *observations);
/* After each refresh of the experiment. */
void observations_renew(struct observations *observations);

/* Or EXP_TIME_NEVER. */
uint64_t observations_next_time(const struct observations *observations);
/* Takes in the next one. */
void observations_step(struct observations *observations);
/* For a member whose statistics have just been read, and for one that ends. */
void observations_catch_up(struct observations *observations, struct member *member,
                           bool has_new_levels);
/* For a member whose end the replay has reached. A brief process may have had no last reading. */
void observations_note_end(struct observations *observations, const struct member *member);
