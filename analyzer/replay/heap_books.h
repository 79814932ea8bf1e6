/* The inside of a process_heap, and how a block that comes or goes is entered in the model. */
#pragma once

#include "analyzer/model/script_stacks.h"
#include "analyzer/replay/collections.h"
#include "analyzer/replay/free_judge.h"
#include "analyzer/replay/live_table.h"
#include "analyzer/replay/stretches.h"
#include "analyzer/replay/territory.h"
#include "experiments/base/dense_map.h"
#include "experiments/base/likely.h"
#include "experiments/base/range_set.h"

#define HOT static inline __attribute__((always_inline))

/* The blocks that one thread allocated between two forks of its process. They tell which children
 * have a copy of a block, at no cost in the block itself. In a collected heap they also lie within
 * one stretch. */
struct cohort {
    uint32_t thread; /* in the model */
    uint32_t forks;  /* before them */
    /* Lost blocks move to a cohort of their own for each site that heads their structure. */
    uint32_t head_site : 31, precedes_exit : 1;
    uint64_t work; /* before the first of them */
};

/* One kind of memory in one process. */
struct space {
    struct process_heap *heap;
    enum exp_kind kind;
    struct ledger *ledger;
    struct live_table blocks;
    struct range_set mappings;   /* see range_of */
    struct dense_map origins[2]; /* stack id -> 1 + origin; the second is for file-backed memory */
    struct id_map threads;       /* thread id -> 1 + its index in the model */
    struct id_map cohorts;       /* thread id -> 1 + its cohort since the last fork */
    uint64_t last_thread;        /* 1 + the id that was looked up there last, or 0 */
    uint32_t last_cohort;
    struct id_map remapping_files; /* threads between the halves of a file's mremap */
    struct territory territory;    /* of malloc and pool blocks */
    struct amount allocated;       /* of the selected blocks */
    uint64_t unknown_frees, earlier_frees;
    uint64_t hidden_bytes; /* live, but in no level */
    struct amount clock;   /* kept only for listeners */
};

/* A malloc block that was freed while a child still had its copy. */
struct grave {
    struct block block;
    uint32_t forks; /* before its free */
};

enum inherited_release {
    RELEASED_UNKNOWN,
    RELEASED_COPY,  /* of an ancestor's malloc block */
    RELEASED_BLOCK, /* a selected one, which had passed to the process */
};

struct process_heap {
    struct model *model;
    struct exp_process *source;
    uint32_t process;
    uint64_t start_time;
    struct stack_loader *loader;
    uint64_t sites_valid_until;
    struct origin *origins;
    size_t origin_count;
    struct dense_map origin_numbers; /* site -> 1 + origin */
    struct cohort *cohorts;
    size_t cohort_count;
    uint64_t last_time;
    bool filters;   /* the selection may hide blocks */
    bool is_listed; /* its blocks are those of live statistics, and had no events */
    bool is_closed; /* its process has ended */
    bool tells_earlier_frees;
    uint64_t window_start;
    /* Set by heap_find_levels before each change, because the model's arrays move. */
    struct level *own_levels, *tree_levels;
    struct space spaces[EXP_KIND_COUNT];
    struct free_judge judge;
    struct ledger *unseen;      /* for a hidden process, which is replayed only for its relatives */
    struct id_map lost_cohorts; /* a cohort and a head -> 1 + the cohort for those */

    /* Forks count from 1. */
    uint32_t forks;
    uint32_t *open_forks, last_open_fork; /* whose child, or a descendant of it, still runs */
    size_t open_fork_count;
    struct grave *graves;
    size_t grave_count, graves_after_sweep;
    /* Is told of each release of an unknown address. */
    enum inherited_release (*release_inherited)(void *context, const Heap_packet *packet);
    void *family;

    struct stretches stretches;
    bool runs_script; /* or Java */
    bool is_node;
    bool is_restated; /* by live statistics, in place of events */
    struct collections collections;
    struct id_map functions_seen; /* see script_work.c */

    /* See shutdown.h. */
    bool has_shut_down;
    struct origin_state {
        struct amount live;
        uint64_t frees;
    } * at_shutdown;
    size_t shutdown_origin_count;
};

struct live_block {
    uint64_t address, size;
    struct amount amount; /* weighted if sampled */
    uint32_t site;
    uint32_t forks; /* of its process, before it was allocated */
    uint64_t time;  /* of its allocation, if it is listed by live statistics */
    bool hidden;    /* by the selection */
    bool is_early;  /* by its --from alone */
};

typedef void live_block_visitor(void *context, const struct live_block *block);

uint32_t heap_add_cohort(struct process_heap *heap, struct cohort cohort);
/* Later blocks get new cohorts. */
void heap_renew_cohorts(struct process_heap *heap);
/* Once its work has passed the end of a stretch. */
void heap_advance(struct process_heap *heap, uint64_t time);
void heap_find_levels(struct process_heap *heap);
struct amount heap_sample_amount(const struct process_heap *heap, uint64_t size);
/* Of the estimate that a sample of this size gives. */
double heap_byte_variance(const struct process_heap *heap, uint64_t size);
struct amount space_weigh_sample(struct space *space, uint64_t size, enum model_change change);
/* The block lies in the space's table, unless it is a mapping. */
void space_tell_listeners(const struct space *space, const struct block *block,
                          enum model_change change, struct amount amount,
                          const Heap_packet *packet);

HOT uint64_t model_time(const struct process_heap *heap, uint64_t time)
{
    return time - MIN(time, heap->start_time);
}

static inline struct amount heap_amount(const struct process_heap *heap, const struct block *block)
{
    return unlikely(block->sampled) ? heap_sample_amount(heap, block->size)
                                    : (struct amount){ONE_BLOCK, (int64_t)block->size};
}

static inline struct live_block heap_describe(const struct process_heap *heap, struct block block)
{
    return (struct live_block){.address = block.address,
                               .size = block.size,
                               .amount = heap_amount(heap, &block),
                               .site = heap->origins[block.origin].site,
                               .forks = heap->cohorts[block.cohort].forks,
                               .hidden = block.hidden,
                               .is_early = block.is_early};
}

static inline bool heap_is_collected(const struct process_heap *heap)
{
    return heap->collections.frees_malloc_blocks || heap->spaces[EXP_KIND_JAVA].blocks.slots;
}

HOT uint64_t released_address(const Heap_packet *packet)
{
    return packet->type == EXP_HEAP_REALLOC ? packet->old_address : packet->address;
}

static inline struct range range_of(const struct block *block)
{
    return (struct range){block->address, block->size,
                          (uint64_t)block->origin << 32 | (uint64_t)block->cohort << 1 |
                              block->hidden};
}

static inline struct block block_of(const struct range *range)
{
    return (struct block){.address = range->start,
                          .size = range->size,
                          .origin = (uint32_t)(range->value >> 32),
                          .cohort = (uint32_t)range->value >> 1,
                          .hidden = range->value & 1};
}

HOT struct account *thread_account(const struct process_heap *heap, const struct block *block)
{
    return &heap->model->threads[heap->cohorts[block->cohort].thread].account;
}

HOT struct amount space_weigh(struct space *space, const struct block *block,
                              enum model_change change)
{
    if (unlikely(block->sampled) && !block->hidden)
        return space_weigh_sample(space, block->size, change);
    return (struct amount){ONE_BLOCK, (int64_t)block->size};
}

HOT void space_arrive(struct space *space, const struct block *block, const Heap_packet *packet)
{
    struct process_heap *heap = space->heap;
    struct model *model = heap->model;
    struct ledger *ledger = space->ledger;
    uint64_t time = model_time(heap, packet->time);
    struct origin *origin = &heap->origins[block->origin];
    if (!origin->is_overhead)
        heap->stretches.work +=
            unlikely(block->sampled) ? estimated_work(heap_amount(heap, block)) : 1;
    if (unlikely(heap->stretches.work > heap->stretches.next_work))
        heap_advance(heap, time);
    if (unlikely(model->tells_changes))
        amount_add(&space->clock, heap_amount(heap, block));
    if (unlikely(block->hidden)) {
        space->hidden_bytes += (uint64_t)heap_amount(heap, block).bytes;
        return;
    }
    struct amount amount = space_weigh(space, block, CHANGE_ALLOCATED);
    origin_credit(origin, &heap->stretches, amount);
    amount_add(&space->allocated, amount);
    ledger->calls[exp_flags_entry(packet->flags)]++;
    account_credit(&model->sites[origin->site].account, ledger->epoch, amount);
    account_credit(thread_account(heap, block), ledger->epoch, amount);
    level_raise(&heap->own_levels[space->kind], (uint64_t)amount.bytes, time);
    bool is_peak = level_raise(&heap->tree_levels[space->kind], (uint64_t)amount.bytes, time);
    if (unlikely(model->tells_changes))
        space_tell_listeners(space, block, CHANGE_ALLOCATED, amount, packet);
    if (is_peak) {
        ledger->epoch++;
        ledger->variances.at_peak = ledger->variances.live;
    }
}

HOT void space_depart(struct space *space, const struct block *block, struct amount amount,
                      enum model_change change, const Heap_packet *packet)
{
    struct process_heap *heap = space->heap;
    struct model *model = heap->model;
    if (unlikely(block->hidden)) {
        space->hidden_bytes -= (uint64_t)heap_amount(heap, block).bytes;
        return;
    }
    struct origin *origin = &heap->origins[block->origin];
    origin_debit(origin, &heap->stretches, amount);
    account_debit(&model->sites[origin->site].account, space->ledger->epoch, amount, change);
    account_debit(thread_account(heap, block), space->ledger->epoch, amount, change);
    heap->own_levels[space->kind].live -= (uint64_t)amount.bytes;
    heap->tree_levels[space->kind].live -= (uint64_t)amount.bytes;
    if (unlikely(model->tells_changes))
        space_tell_listeners(space, block, change, amount_negated(amount), packet);
}

/* What leaves with a part of a mapping. Cutting a hole adds a block. */
static inline struct amount range_amount(const struct range *taken, unsigned remainders)
{
    return (struct amount){(1 - (int64_t)remainders) * ONE_BLOCK, (int64_t)taken->size};
}
