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
                            .generation = model->processes[event->process].generation,
                            .clock = event->clock,
                            .chain = {.first_size = event->size},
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
    record->parts += event->is_mapping ? (uint64_t)(event->amount.blocks / ONE_BLOCK) : UINT64_MAX;
    if (!record->parts) {
        record->parts = births->first_unused;
        births->first_unused = number;
    }
    return birth;
}
