/* Writes `levels`: appends notes, and thins the file whenever it has outgrown its room. */
#pragma once

#include "experiments/format/levels.h"
#include "experiments/read/statistics.h"

/* With the readings of resident memory, an experiment's history stays well under 50 MB. */
#define LEVELS_ROOM (UINT64_C(24) << 20)

struct levels_file {
    int directory, file;
    uint64_t room;
    uint64_t *size_used; /* the tree's */
    uint64_t size, thinning_size;
    uint64_t number, time; /* of the latest note */
};

/* What the file says of one process so far. Starts zeroed but for the lineage. */
struct level_track {
    const char *lineage;
    struct id_map digests; /* stack -> a hash of its figures */
    uint64_t work;
    bool has_note;
};

/* The file is created with the first note. */
void levels_file_init(struct levels_file *levels, int directory, uint64_t room,
                      uint64_t *size_used);
void levels_file_deinit(struct levels_file *levels);

/* Appends a note with those of the places that have changed, at `time` or, if that is later, at
 * the time of the note before. Returns its size, or 0 if the figures are impossible or it cannot be
 * written; the next note then has these changes too. */
uint64_t levels_file_add(struct levels_file *levels, struct level_track *track, uint64_t time,
                         uint32_t flags, const struct exp_statistics *stats);
