/* Stacks as the programmer reads them: runs of numbered lines, with inlined calls as frames. The
 * views by function, line and call path all count from this, and so agree. */
#pragma once

#include "analyzer/views/report.h"

/* What figures can be added up by. */
enum grain {
    BY_FUNCTION,
    BY_LINE,        /* of a function */
    BY_SOURCE_LINE, /* of a file, whichever functions were made from it */
    GRAIN_COUNT,
};

struct outline_line {
    struct source_frame frame;
    uint32_t numbers[GRAIN_COUNT]; /* each counts from 0 without gaps */
};

/* Start with `report` set. */
struct outline {
    struct report *report;
    struct outline_line *lines;
    size_t line_count;
    struct string_set keys[GRAIN_COUNT];
    struct id_map first_lines; /* frame -> 1 + the first of its lines, which follow each other */
    uint32_t *path;
    size_t path_room;
};

/* A site's indexes in `lines`, innermost first. Before `place` lie the wrappers, and from `end` on
 * what runs before main. */
struct path {
    const uint32_t *lines;
    size_t place, end, length;
    bool has_script;
};

void outline_deinit(struct outline *outline);
/* Valid until the next call. */
struct path outline_path(struct outline *outline, uint32_t site);
/* The index in `lines` of a site's place. Looks up no other frame. */
uint32_t outline_place(struct outline *outline, uint32_t site);

struct tally {
    struct figures inclusive; /* of the stacks that hold it, each once */
    struct figures exclusive; /* of those whose place it is */
    uint32_t line;            /* one of its lines */
    bool is_plumbing;         /* only ever a wrapper, before main, or a script's interpreter */
    uint64_t script_bytes;    /* allocated under a script or Java frame */
    size_t last_site;
};

/* Indexed by the grain's numbers, for the caller to free. */
struct tally *outline_tally(struct outline *outline, enum grain grain, size_t *count);
/* Of the tallies, sorted. Text leaves out the plumbing. The caller frees them. */
struct row *tally_rows(const struct report *report, const struct tally *tallies, size_t *count,
                       bool exclusive);

// clang-format off
#define SELF_COLUMNS                                                                  \
    {"self_peak_bytes", "Self at peak", COLUMN_BYTES},                                \
    {"self_leaked_bytes", NULL, COLUMN_BYTES}, {"self_leaked_blocks", NULL, COLUMN_COUNT}, \
    {"self_bytes", "Self allocated", COLUMN_BYTES}, {"self_allocs", NULL, COLUMN_COUNT}
// clang-format on
