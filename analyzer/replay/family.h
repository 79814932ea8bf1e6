/* Inside the replay: an experiment's processes, from their forks to the end of their blocks. The
 * rules are in doc/counting.md. Times are on the packet clock. */
#pragma once

#include "analyzer/replay/heap_end.h"
#include "analyzer/replay/member.h"

struct family;

struct family *family_create(struct model *model, struct experiment *experiment,
                             uint64_t start_time);
/* What ended processes have left to unfinished ones is still live at `time`. */
void family_destroy(struct family *family, uint64_t time);
/* After each refresh of the experiment. */
void family_renew(struct family *family);

struct member *family_member(struct family *family, const struct exp_process *source);
/* Whether its packets are needed: it is selected, or may share blocks with one that is. */
bool family_needs(const struct member *member);
/* Whether it has ended after a moment, in a run that is much longer. */
bool family_is_brief(const struct family *family, const struct member *member, uint64_t end_time);
/* Whether it has ended while the experiment runs, or early in the run. */
bool family_is_bygone(const struct family *family, const struct member *member);

/* Of the next fork, or EXP_TIME_NEVER. */
uint64_t family_next_time(const struct family *family);
/* Takes in the forks before `time`. */
void family_reach(struct family *family, uint64_t time);

/* Gives the member its heap. `process` is in model->processes already. */
void family_begin(struct family *family, struct member *member, uint32_t process, uint64_t time);
void family_end(struct member *member, const struct ending *ending);
