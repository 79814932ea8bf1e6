/* The mappings of a process, as /proc/PID/smaps lists them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* The heaps of glibc's further arenas start on a multiple of this. */
#define ARENA_ALIGNMENT (UINT64_C(64) << 20)

/* Paths as /proc shows them; see smaps_spelling. */
struct smaps_subject {
    uint32_t pid;
    const char *control;    /* its `control` file, which proves that `pid` is still this image */
    const char *experiment; /* ends in a slash, as does the next */
    const char *libraries;
};

enum backing {
    BACKED_BY_NOTHING,
    BACKED_BY_BREAK,
    BACKED_BY_STACK,
    BACKED_BY_FILE,
    BACKED_BY_SHARED_MEMORY,
    BACKED_BY_OUR_LIBRARY,
    BACKED_BY_EXPERIMENT,
};

struct mapping {
    uint64_t start, end, offset, inode;
    uint64_t resident, anonymous, swapped, shared; /* bytes */
    char access[4];
    enum backing backing;
    const char *name, *flags; /* only while it is visited */
};

/* Gives whether the listing was read to its end, and held the subject's `control`. */
bool listing_each(FILE *listing, const struct smaps_subject *subject,
                  void (*visit)(void *context, const struct mapping *mapping), void *context);

/* From /proc/ID/maps, which has neither sizes nor flags. */
void listing_each_briefly(uint32_t id, void (*visit)(void *context, const struct mapping *mapping),
                          void *context);

/* Whether the collector has mapped it for itself. */
bool mapping_is_marked(const struct mapping *mapping);

/* `directory` and a slash, as /proc spells them, for the caller to free. */
char *smaps_spelling(const char *directory);
/* The path of a process's `control`, in an experiment so spelled, for the caller to free. */
char *smaps_control_path(const char *experiment, const char *lineage);
