/* Which blocks count, and for how long. The replay applies it, so totals and all views follow. */
#pragma once

#include "analyzer/model/call_tree.h"
#include "analyzer/model/suppressions.h"
#include "experiments/format/packet.h"

/* Starts zeroed. A block must pass every filter, and any one value of each. */
struct selection {
    /* As the user wrote them. */
    struct string_list functions, objects, threads, processes, ranks, suppression_files;
    const char *size, *at, *from, *to;
    /* Whose peak the moment `peak` is: that of `kind`, or else of model_usual_kind. */
    enum exp_kind kind;
    bool takes_usual_kind;

    /* Set by selection_prepare. */
    uint64_t least_size, most_size;
    struct id_map thread_ids;
    struct suppressions suppressions;
};

/* For a list of struct command_option. */
// clang-format off
#define SELECTION_OPTIONS(selection)                                                              \
    {"function", "PATTERN", "only stacks through this function", NULL, &(selection)->functions},  \
    {"object", "PATTERN", "only stacks through this binary", NULL, &(selection)->objects},        \
    {"thread", "ID", "only what this thread allocated", NULL, &(selection)->threads},             \
    {"process", "WHICH", "only this pid, lineage or program", NULL, &(selection)->processes},     \
    {"rank", "N[-N]", "only these ranks of an MPI job", NULL, &(selection)->ranks},               \
    {"size", "MIN-MAX", "only blocks of these sizes: 64, 1K-, -4K", &(selection)->size, NULL},    \
    {"at", "MOMENT", "the live heap at 1.5s, a marker, peak, now or shutdown", &(selection)->at, NULL},     \
    {"from", "MOMENT", "only blocks allocated from then on", &(selection)->from, NULL},           \
    {"to", "MOMENT", "stop there; what is live counts as leaked", &(selection)->to, NULL},        \
    {"suppressions", "FILE", "leaks to leave out, in LeakSanitizer's format", NULL,               \
     &(selection)->suppression_files}
// clang-format on

/* After the options are parsed, and before model_select. */
bool selection_prepare(struct selection *selection, struct exp_error *error);
void selection_deinit(struct selection *selection);

/* Whether it can hide some of a process's blocks. */
bool selection_hides_blocks(const struct selection *selection);
/* Adds an option and its value to the words of a command line, unless the value is NULL. */
void option_words_add(struct string_list *words, const char *option, const char *value);
void option_words_add_each(struct string_list *words, const char *option,
                           const struct string_list *values);
/* The filters and the window as such words, for the caller to clear. */
struct string_list selection_words(const struct selection *selection);
/* Those as one text, for the caller to free; "" if there are none. */
char *selection_describe(const struct selection *selection);

/* A pattern of --object: `libz.so` and `libz` both name libz.so.1.2. */
bool object_matches(const char *pattern, const char *path);
/* A value of --process. */
bool process_matches(const char *wanted, uint32_t pid, const char *lineage, const char *command);

bool selection_has_rank(const struct selection *selection, int rank);
bool selection_has_process(const struct selection *selection, const struct exp_process *process);
/* By its size and thread. */
bool selection_has_packet(const struct selection *selection, const Heap_packet *packet);
/* `known` remembers frames of this tree between calls. */
bool selection_has_stack(const struct selection *selection, struct call_tree *tree, uint32_t stack,
                         struct id_map *known);
/* The first word of a process's command, for the caller to free. */
char *command_program(const char *command);
