/* What statistics.c and statistics_history.c share. */
#pragma once

#include "analyzer/model/ages.h"
#include "analyzer/replay/member.h"
#include "analyzer/replay/process_heap.h"
#include "experiments/read/statistics.h"

struct sums {
    struct amount live, allocated;
    uint64_t frees; /* in units of 1 / ONE_BLOCK */
};

struct stated_place {
    uint32_t origin;
    struct exp_stats_place before_window;
    struct sums booked;
    struct amount counted; /* as work, under --sample and for a script */
    struct lives lives;    /* as booked; notes have none */
    uint64_t reading;      /* the last one that had it */
    size_t notes_before;   /* the busy ones, before its first */
    uint64_t rise_time;    /* by which its live bytes last rose */
};

struct statistics {
    struct model *model;
    struct member *member;
    struct process_heap *heap;
    uint32_t thread; /* in the model: views add up a process from its threads */
    struct stated_place *places;
    size_t place_count;
    struct id_map place_numbers; /* stack id -> 1 + its index */
    uint64_t time;               /* of what the model holds */
    uint64_t peak;               /* the process's own high-water mark, as last seen */
    size_t busy_notes;
    bool may_run_script;
    bool is_loading; /* a script's modules, by the latest note */
    uint64_t readings;
    struct exp_statistics last; /* without its places */
    struct exp_error fault;     /* of the latest reading, or "" */
};

static inline struct model_process *process_of(const struct statistics *own)
{
    return &own->model->processes[own->member->process];
}

static inline struct stated_place *find_place(struct statistics *own,
                                              const struct exp_stats_place *stated)
{
    uint64_t number = id_map_get(&own->place_numbers, stated->stack);
    if (!number) {
        uint32_t origin = process_heap_origin(own->heap, stated->stack, stated->time);
        *MEM_APPEND(own->places, own->place_count) =
            (struct stated_place){.origin = origin, .notes_before = own->busy_notes};
        id_map_put(&own->place_numbers, stated->stack, number = own->place_count);
    }
    return &own->places[number - 1];
}

static inline struct amount minus(struct amount amount, struct amount part)
{
    amount_add(&amount, amount_negated(part));
    return amount;
}

static inline uint64_t above(uint64_t value, uint64_t base)
{
    return value - MIN(value, base);
}

static inline struct amount amount_of(uint64_t blocks, uint64_t bytes)
{
    return (struct amount){(int64_t)(blocks * ONE_BLOCK), (int64_t)bytes};
}
