/* What every command that reads a model shares: its options, the replay and the warnings.
 *
 *     analysis_init(&analysis);
 *     struct command_option options[] = {ANALYSIS_OPTIONS(&analysis), {0}};
 *     command_parse(...) && analysis_prepare(...) && analysis_replay(...)
 */
#pragma once

#include "analyzer/commands/command.h"
#include "analyzer/query/comparison.h"
#include "analyzer/views/view.h"

/* It must not move. */
struct analysis {
    struct findings found;    /* has a model after analysis_prepare */
    struct findings baseline; /* and this after analysis_replay_baseline */
    struct question asked;
    struct output output;
    struct report report; /* points to those */
    struct selection selection;
    struct place_rules rules;
    struct string_list paths;
    enum default_kind default_kind;
    const char *kind, *format, *limit, *sort, *frames; /* as the user wrote them, or NULL */
};

// clang-format off
#define ANALYSIS_OPTIONS(analysis)                                                             \
    {"kind", "KIND", "malloc, mmap, java, pool or carrier", &(analysis)->kind, NULL}, \
    {"mine", "PATTERN", "blame the nearest frame in this binary or source path", NULL,         \
     &(analysis)->rules.mine},                                                                 \
    {"alloc-fn", "PATTERN", "these only allocate, so blame their callers", NULL,               \
     &(analysis)->rules.wrappers},                                                    \
    {"no-alloc-fn", "PATTERN", "never take these functions for allocators", NULL,              \
     &(analysis)->rules.not_wrappers},                                                \
    SELECTION_OPTIONS(&(analysis)->selection)

#define OUTPUT_OPTIONS(analysis)                                                               \
    {"format", "FORMAT", "text (default), csv or json", &(analysis)->format, NULL},            \
    {"limit", "N", "rows to show; 0 for all", &(analysis)->limit, NULL}

#define SORT_OPTION(analysis)                                                                  \
    {"sort", "METRIC", "peak_bytes, leaked_bytes, leaked_blocks, lost_bytes, bytes, allocs",            \
     &(analysis)->sort, NULL}

#define SOURCE_OPTION(analysis)                                                                \
    {"source-dir", "DIR", "look here for source files", NULL, &(analysis)->asked.source_directories}
// clang-format on

void analysis_init(struct analysis *analysis);
void analysis_deinit(struct analysis *analysis);

/* Checks the options, and makes the model. Listeners may be added afterwards. */
bool analysis_prepare(struct analysis *analysis, struct exp_error *error);
/* The same, for listeners that need the usual kind from the first event on. Needs `paths`. */
bool analysis_prepare_from_logs(struct analysis *analysis, struct exp_error *error);
/* The value of --source. If it is NULL, `has_source` stays. */
bool analysis_parse_source(const char *value, bool *has_source, struct exp_error *error);
/* Reads `paths`, and leaves the findings settled. */
bool analysis_replay(struct analysis *analysis, struct exp_error *error);

/* Reads an experiment to compare with, under the same options. */
bool analysis_replay_baseline(struct analysis *analysis, const char *path, struct exp_error *error);
/* After both replays. The baseline's warnings join the others. */
struct comparison analysis_compare(struct analysis *analysis);

/* Around the output. In JSON, they open and close the document; the second writes the warnings. */
void analysis_begin_output(struct analysis *analysis);
void analysis_end_output(struct analysis *analysis, bool all_warnings);
