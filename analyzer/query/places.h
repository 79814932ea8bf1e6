/* The place table: sites added up by the source line that is their place. Every output that names
 * a place takes it from here. */
#pragma once

#include "analyzer/query/callers.h"
#include "analyzer/query/findings.h"
#include "analyzer/query/verdict.h"

struct place {
    struct source_frame frame; /* of the site that allocated most */
    struct figures figures;
    struct verdict verdict; /* set by place_table_update */
    struct lives lives;     /* if the findings have ages */
    uint32_t site_count;
    uint32_t last_site; /* 1 + its index; only place_table_update() links the sites */
    struct largest_site {
        uint64_t value, bytes;
        uint32_t site;
    } largest[METRIC_COUNT];
};

#define NO_PLACE UINT32_MAX

/* Start with `found` set. A place keeps its index as the model grows. */
struct place_table {
    struct findings *found;
    enum {
        LOST_BY_BLOCK,
        LOST_BY_STRUCTURE,     /* a block counts where the head of its structure was allocated */
        LOST_BY_OWN_STRUCTURE, /* the same, without what an interpreter drops at its exit */
    } losses;
    bool skips_launchers;
    struct place *places;
    size_t count;
    struct placed_site {
        uint32_t line;     /* 1 + its place's index in the outline's lines, or 0 */
        uint32_t previous; /* 1 + the index of another site of its place, or 0 */
    } * sites;
    size_t site_count;
    struct id_map numbers; /* the outline's number of a line -> 1 + its place */
};

void place_table_deinit(struct place_table *table);
/* Adds up all sites anew. */
void place_table_update(struct place_table *table);
/* Or else adds some sites, with figures of the caller's choice. */
void place_table_add(struct place_table *table, uint32_t site, const struct figures *figures);
/* NO_PLACE for a site that was not added. */
uint32_t place_of_site(const struct place_table *table, uint32_t site);

/* A row for each place, sorted, for the caller to free. */
struct row *places_ranked(const struct place_table *table, enum metric metric);

/* All the stacks of a row, which can tell how much of its figure came by a trail. */
struct peers {
    uint64_t (*part_via)(const struct peers *peers, const struct trail *trail);
    const void *rows;
    uint32_t row;
    enum metric metric;
};

/* The stack that has most of a row's figure. */
struct culprit {
    struct frame_walk place; /* from the place on */
    struct frame_walk own;   /* from the nearest own frame on, which may be the place; or empty */
    uint64_t part, whole;    /* of the figure: the stack's, and the row's */
    struct peers peers;
    bool looks_outward; /* whoever lost a block is seldom who asked a library for it */
};

struct culprit stack_culprit(struct findings *found, uint32_t stack, uint64_t part, uint64_t whole);
struct culprit site_culprit(struct findings *found, uint32_t site, uint64_t part, uint64_t whole);
struct culprit place_culprit(const struct place_table *table, uint32_t place, enum metric metric);
/* By kept bytes; but of a place that is growing, the stack that has risen most. */
struct culprit place_leak_culprit(const struct place_table *table, uint32_t place);
