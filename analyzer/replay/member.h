/* Inside the replay: a process as a member of its family, and what it has copies of. */
#pragma once

#include "analyzer/replay/heap_books.h"

/* Its frees of inherited blocks, under `--live -H off`. */
struct release_list {
    struct listed_release {
        uint64_t time, address;
    } * items; /* by time */
    size_t count, next;
    uint64_t read_at; /* the member's `last_seen` */
};

struct member {
    struct exp_process *source;
    enum { MEMBER_UNBORN, MEMBER_FORKED, MEMBER_RUNNING, MEMBER_ENDED } state;
    uint32_t process;              /* in the model, once it runs */
    struct process_heap *heap;     /* from then on, for as long as it or a descendant runs */
    struct statistics *statistics; /* while it runs, if they stand in for its packets */
    struct release_list listed_releases;
    struct exp_memory_reading *first_reading; /* if it began in mid-life */

    /* From the logs. */
    bool is_placed;
    struct member *parent; /* NULL unless it was forked by a recorded process */
    uint64_t fork_time;
    uint64_t last_seen; /* it was still there at this time */
    uint64_t line_seen; /* so was it or a descendant */
    bool is_selected, has_selected_below, has_selected_above;

    /* See shutdown.h. */
    uint64_t shutdown_time; /* or 0 */
    bool awaits_shutdown_note;
    bool ends_at_shutdown; /* under `--at shutdown` */

    /* From its fork on. */
    uint32_t fork; /* its number at the parent, or 0 if the parent's blocks are not known */
    uint32_t depth;
    uint64_t inherited_bytes;
    struct member **children;
    size_t child_count;

    /* Address of an inherited block -> 1 + its own forks before it freed that. */
    struct id_map released[EXP_KIND_COUNT];
    /* The nearest ancestor that had freed any, and the fork of that which leads here. */
    struct member *releaser;
    uint32_t releaser_fork;

    /* See estate.h. */
    struct estate *estate;
    struct estate **claims;
    size_t claim_count;
    uint64_t passed[EXP_KIND_COUNT]; /* bytes */
};

/* Whether a descendant runs on for so long after it that its snapshot says nothing of the end. */
static inline bool member_is_outlived(const struct member *member)
{
    return member->line_seen - MIN(member->line_seen, member->last_seen) >=
           EXP_SCAN_AUTO_NANOSECONDS;
}

/* Whether what it did at this time lies beyond the moment that was asked for. */
static inline bool member_is_past(const struct member *member, uint64_t time)
{
    return member->ends_at_shutdown && time > member->shutdown_time;
}

/* At its fork, for a child whose parent runs. */
void member_adopt(struct member *parent, struct member *child);
void member_note_release(struct member *member, enum exp_kind kind, uint64_t address);
/* Whether its copy of an ancestor's block is gone: it freed that, or one in between had. */
bool member_has_released(const struct member *member, const struct member *ancestor,
                         enum exp_kind kind, uint64_t address);
/* Adds at least the addresses of which that is true to a set. */
void member_list_released(const struct member *member, const struct member *ancestor,
                          enum exp_kind kind, struct id_map *set);
/* Its ancestors' blocks of which it has a copy, in no order. */
void member_each_inherited(const struct member *member, enum exp_kind kind,
                           live_block_visitor *visit, void *context);
/* Whether those are all the malloc blocks that it was forked with. */
bool member_knows_heritage(const struct member *member);
