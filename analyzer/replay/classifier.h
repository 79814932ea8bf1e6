/* Inside the replay: lays one process's pointer snapshots over its live blocks, and gives those
 * their classes. */
#pragma once

#include "analyzer/replay/member.h"
#include "experiments/read/scans.h"

struct classifier;

/* For a member that runs. */
struct classifier *classifier_create(struct model *model, struct member *member);

/* For these two, the packets up to their time must have been replayed. They do nothing if later
 * ones have been too. */
/* Only tells the listeners. */
void classifier_show_baseline(struct classifier *classifier, const struct exp_scan *scan);
/* Replaces the classes of an earlier snapshot. */
void classifier_classify(struct classifier *classifier, const struct exp_scan *scan);

void classifier_warn_of_damage(struct classifier *classifier, const char *message);
/* Before the blocks leave. Those that were freed since the snapshot have no class. Destroys it. */
struct process_scan *classifier_end(struct classifier *classifier, enum model_change change);
