#include "analyzer/model/births.h"

#include "experiments/base/range_set.h"

#include <stdlib.h>

/* Values are 1 + an index in the records. */
struct birth_space {
    struct id_map blocks;
    struct range_set mappings;
};

void births_deinit(struct births *births)
{
    for (size_t i = 0; i < births->space_count; i++) {
        id_map_clear(&births->spaces[i].blocks);
        range_set_clear(&births->spaces[i].mappings, NULL, NULL);
    }
    free(births->spaces);
    free(births->records);
}

struct birth *births_add(struct births *births, const struct model *model,
                         const struct model_event *event)
{
    while (births->space_count <= event->process)
        (void)MEM_APPEND(births->spaces, births->space_count);
    if (!births->first_unused) {
        (void)MEM_APPEND(births->records, births->record_count);
        births->first_unused = births->record_count;
    }
    size_t number = births->first_unused;
    struct birth *birth = &births->records[number - 1];
    births->first_unused = birth->parts;
    *birth = (struct birth){.time = event->time,
                            .size = event->size,
                            .generation = (uint32_t)model->processes[event->process].generation,
                            .clock = event->clock,
                            .first_size = event->size,
                            .site = event->site,
                            .parts = 1};
    struct birth_space *space = &births->spaces[event->process];
    if (event->is_mapping)
        range_set_add(&space->mappings, (struct range){event->address, event->size, number});
    else
        id_map_put(&space->blocks, event->address, number);
    return birth;
}

struct birth births_take(struct births *births, const struct model_event *event)
{
    struct birth_space *space = &births->spaces[event->process];
    size_t number;
    if (event->is_mapping) {
        number = range_set_find(&space->mappings, event->address)->value;
        range_set_remove(&space->mappings, event->address, event->size, NULL, NULL);
    } else {
        number = id_map_remove(&space->blocks, event->address);
        if (!space->blocks.count && event->change >= CHANGE_LEAKED)
            id_map_clear(&space->blocks);
    }
    struct birth *record = &births->records[number - 1], birth = *record;
    record->parts += event->is_mapping ? (uint32_t)(event->amount.blocks / ONE_BLOCK) : UINT32_MAX;
    if (!record->parts) {
        record->parts = (uint32_t)births->first_unused;
        births->first_unused = number;
    }
    return birth;
}

struct birth_visit {
    const struct births *births;
    uint32_t process;
    block_visitor *visit;
    void *context;
};

static void visit_range(void *context, const struct range *range)
{
    const struct birth_visit *visit = context;
    const struct birth *birth = &visit->births->records[range->value - 1];
    visit->visit(visit->context, &(struct model_block){range->start, range->size, birth->time,
                                                       birth->site, visit->process});
}

void births_each(const struct births *births, block_visitor *visit, void *context)
{
    for (struct birth_visit own = {births, 0, visit, context}; own.process < births->space_count;
         own.process++) {
        const struct birth_space *space = &births->spaces[own.process];
        for (size_t i = 0; i < space->blocks.capacity; i++) {
            struct id_map_slot slot = space->blocks.slots[i];
            if (slot.value)
                visit_range(&own, &(struct range){slot.key, births->records[slot.value - 1].size,
                                                  slot.value});
        }
        range_set_each(&space->mappings, visit_range, &own);
    }
}
