/* What every command that reads a model shares: its options, the replay and the warnings.
 *
 *     analysis_init(&analysis);
 *     struct command_option options[] = {ANALYSIS_OPTIONS(&analysis), {0}};
 *     command_parse(...) && analysis_prepare(...) && analysis_replay(...)
 */
#pragma once

#include "analyzer/commands/command.h"
#include "analyzer/views/comparison.h"

struct analysis {
    struct report report;   /* owns the model */
    struct report baseline; /* has a model only after analysis_replay_baseline */
    struct selection selection;
    const char *kind, *format, *limit, *sort, *frames; /* as the user wrote them, or NULL */
};

// clang-format off
#define ANALYSIS_OPTIONS(analysis)                                                             \
    {"kind", "KIND", "malloc (default), mmap, java, pool or carrier", &(analysis)->kind, NULL}, \
    {"alloc-fn", "PATTERN", "also fold these functions into their callers", NULL,              \
     &(analysis)->report.folding.wrappers},                                                    \
    {"no-alloc-fn", "PATTERN", "never fold these functions", NULL,                             \
     &(analysis)->report.folding.not_wrappers},                                                \
    SELECTION_OPTIONS(&(analysis)->selection)

#define OUTPUT_OPTIONS(analysis)                                                               \
    {"format", "FORMAT", "text (default), csv or json", &(analysis)->format, NULL},            \
    {"limit", "N", "rows to show; 0 for all", &(analysis)->limit, NULL}

#define SORT_OPTION(analysis)                                                                  \
    {"sort", "METRIC", "peak_bytes, leaked_bytes, leaked_blocks, bytes or allocs",             \
     &(analysis)->sort, NULL}
// clang-format on

void analysis_init(struct analysis *analysis);
void analysis_deinit(struct analysis *analysis);

/* Checks the options, and hands the selection to the model. Observers may be added afterwards. */
bool analysis_prepare(struct analysis *analysis, struct exp_error *error);
/* Fills the report's model, its totals and the warnings of its kind. */
bool analysis_replay(struct report *report, const struct string_list *paths,
                     struct exp_error *error);

/* Reads an experiment to compare with, under the same options. */
bool analysis_replay_baseline(struct analysis *analysis, const char *path, struct exp_error *error);
/* After both replays. The baseline's warnings join the report's. */
struct comparison analysis_compare(struct analysis *analysis);

/* Around the output. In JSON, they open and close the document; the second writes the warnings. */
void analysis_begin_output(struct report *report);
void analysis_end_output(struct report *report, bool all_warnings);
