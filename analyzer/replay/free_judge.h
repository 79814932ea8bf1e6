/* Inside the replay: finds one process's wrong frees. */
#pragma once

#include "analyzer/model/model.h"
#include "analyzer/replay/stack_loader.h"

/* Calls that go together. */
enum call_family { FAMILY_MALLOC, FAMILY_NEW, FAMILY_NEW_ARRAY, FAMILY_ANY };

static inline enum call_family family_of(unsigned entry)
{
    static const uint8_t families[ENTRY_POINT_LIMIT] = {
        [EXP_ENTRY_NEW] = FAMILY_NEW,
        [EXP_ENTRY_DELETE] = FAMILY_NEW,
        [EXP_ENTRY_NEW_ARRAY] = FAMILY_NEW_ARRAY,
        [EXP_ENTRY_DELETE_ARRAY] = FAMILY_NEW_ARRAY,
        [EXP_ENTRY_UNKNOWN] = FAMILY_ANY,
        [EXP_ENTRY_RUNTIME] = FAMILY_ANY,
        [EXP_ENTRY_EXTRA_ALLOC] = FAMILY_ANY,
        [EXP_ENTRY_EXTRA_REALLOC] = FAMILY_ANY,
        [EXP_ENTRY_EXTRA_FREE] = FAMILY_ANY,
    };
    return families[entry];
}

/* Start with the first five set. */
struct free_judge {
    struct model *model;
    uint32_t process;
    struct exp_process *source;
    struct stack_loader *loader;
    uint64_t start_time;

    struct id_map unknown; /* addresses that were freed while no block was known there */
    uint64_t last_unknown_time;
    uint64_t wrong_count; /* of those frees */
    enum { NOT_ASKED, YES, NO } keeps_unknown, trusts_operators;
};

/* The block was allocated at this site, by another family than `packet` is of. */
void free_judge_mismatch(struct free_judge *judge, uint32_t site, enum call_family family,
                         uint64_t size, const Heap_packet *packet);
void free_judge_unknown(struct free_judge *judge, uint64_t address, uint64_t time);
/* Reads the packets again, if it must know the past of some addresses. Gives how many of their
 * frees were wrong. */
uint64_t free_judge_end(struct free_judge *judge);
