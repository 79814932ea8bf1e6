/* How far the classes can be trusted, and what to do where there are none. */
#pragma once

#include "analyzer/query/findings.h"

/* Of the selected processes. */
struct scan_coverage {
    size_t scanned;
    size_t unscanned; /* those that have left blocks, other than by exec */
    const struct model_process *first_scanned;
    const struct model_process *outdated; /* one whose snapshot is of an earlier moment, or NULL */
    const struct process_scan *lacking;   /* the lack of classes that matters most, or NULL */
    uint64_t longest_pause;
    bool may_hide_losses; /* new blocks were not cleared */
    bool has_low_doubts;  /* as in `struct process_scan` */
};

struct scan_coverage scan_coverage_of(const struct model *model);

/* A short word for programs. */
const char *gap_code(enum gap gap, const struct exp_scan_header *refusal);
/* Why, and what to do, for the caller to free. */
char *gap_explained(enum gap gap, const struct exp_scan_header *refusal);
/* That, for findings without classes or with too few. */
char *missing_classes_explained(const struct findings *found);
/* "the marker 'loaded' at 1.5 s" or "the exit", for the caller to free. */
char *snapshot_moment(const struct model *model, const struct model_process *process);

/* The site's figures, but as lost it has the structures that its blocks head. */
struct figures site_structure_figures(const struct model *model, const struct site *site);

/* Enough to deserve room on the first screen. */
bool much_is_possibly_lost(const struct figures *totals);
/* For a list of what is lost. */
void note_losses(struct findings *found);
/* For an overview: only what could change its answer. */
void note_hidden_losses(struct findings *found);
/* For an answer that rests on the classes. A gate refuses what these warn of. */
void warn_of_classes(struct findings *found);
/* The same for wrong frees. */
void warn_of_unjudged_frees(struct model *model);
