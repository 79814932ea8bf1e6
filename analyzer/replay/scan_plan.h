/* Inside the replay: the moments at which a process's live blocks are needed, because a pointer
 * snapshot was taken then. */
#pragma once

#include "analyzer/replay/classifier.h"
#include "analyzer/replay/family.h"

struct scan_plan;

/* The window is that of the model's last experiment. */
struct scan_plan *scan_plan_create(struct model *model, struct experiment *experiment,
                                   uint64_t start_time);
void scan_plan_destroy(struct scan_plan *plan);
/* After each refresh of the experiment. */
void scan_plan_renew(struct scan_plan *plan, struct family *family);

/* Or EXP_TIME_NEVER. */
uint64_t scan_plan_next_time(const struct scan_plan *plan);
/* Does what is due before `time`. */
void scan_plan_reach(struct scan_plan *plan, uint64_t time);

void scan_plan_begin_process(struct scan_plan *plan, struct member *member);
/* While its blocks are still live. Unless `is_whole`, some of its packets were not replayed. */
void scan_plan_end_process(struct scan_plan *plan, const struct exp_process *source, bool is_whole,
                           enum model_change change);
