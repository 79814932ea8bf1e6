/* `levels`, in the top directory: how the live statistics of the tree's processes stood over time,
 * as `collect` noted them under `--live -H off`. A run of notes in time order; a last one that is
 * cut short does not count. A note is a header, `place_count` places, and the process's lineage,
 * ended and padded to a multiple of 8 bytes by NULs.
 *
 * A note lists the places that have changed since its process's previous note. Thinning replaces
 * the file by one in which some notes are merged into their processes' next ones. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define EXP_LEVELS_FILE "levels"
#define EXP_LEVELS_MAGIC UINT32_C(0x4e4c4c48) /* "HLLN" */

#define EXP_LEVELS_MAX_PLACES (UINT32_C(1) << 22)
#define EXP_LEVELS_MAX_LINEAGE 256
/* More than any address space. */
#define EXP_LEVELS_MAX_LEVEL (UINT64_C(1) << 57)

enum exp_level_flag {
    EXP_LEVEL_LAST = 1 << 0, /* the process had ended */
};

struct exp_level_header {
    uint32_t magic;
    uint32_t place_count;
    uint32_t lineage_size; /* with its padding */
    uint32_t flags;
    uint64_t number;            /* counts up from 1 through the file; thinning leaves gaps */
    uint64_t time;              /* absolute, on the packet clock */
    uint64_t work, level, peak; /* as in exp_stats_totals */
};
_Static_assert(sizeof(struct exp_level_header) == 56, "on-disk size");

/* The figures are absolute, and summed over all accounts. */
struct exp_level_place {
    uint32_t stack;
    /* The note's number less that of the note which first had these figures, or UINT32_MAX if that
     * is more. By this a reader knows what it has seen before a thinning. */
    uint32_t lag;
    uint64_t time; /* of one of its allocations */
    uint64_t live_blocks, live_bytes;
    uint64_t allocations, bytes, frees;
};
_Static_assert(sizeof(struct exp_level_place) == 56, "on-disk size");

static inline uint64_t exp_level_size(const struct exp_level_header *note)
{
    return sizeof *note + note->place_count * sizeof(struct exp_level_place) + note->lineage_size;
}

static inline bool exp_level_header_is_possible(const struct exp_level_header *note)
{
    return note->magic == EXP_LEVELS_MAGIC && note->place_count <= EXP_LEVELS_MAX_PLACES &&
           note->lineage_size && note->lineage_size <= EXP_LEVELS_MAX_LINEAGE &&
           note->lineage_size % 8 == 0 && (note->level | note->peak) < EXP_LEVELS_MAX_LEVEL &&
           (note->number | note->time | note->work) <= INT64_MAX;
}

/* The rest is for a note that lies whole in memory, and whose header is possible. */

static inline const struct exp_level_place *exp_level_places(const struct exp_level_header *note)
{
    return (const struct exp_level_place *)(note + 1);
}

static inline const char *exp_level_lineage(const struct exp_level_header *note)
{
    return (const char *)(exp_level_places(note) + note->place_count);
}

static inline bool exp_level_body_is_possible(const struct exp_level_header *note)
{
    const struct exp_level_place *places = exp_level_places(note);
    for (const struct exp_level_place *place = places; place < places + note->place_count; place++)
        if (!place->stack || place->lag >= note->number ||
            (place->live_blocks | place->live_bytes) >= EXP_LEVELS_MAX_LEVEL ||
            (place->allocations | place->bytes | place->frees) > INT64_MAX)
            return false;
    return exp_level_lineage(note)[note->lineage_size - 1] == '\0';
}
