#include "analyzer/model/births.h"

#include "experiments/base/range_set.h"

#include <stdlib.h>

/* There is one for each live block, so it lacks whatever the event of its end will tell. */
struct birth_record {
    union {
        uint64_t time;
        size_t next_unused;
    };
    struct amount clock;
    uint32_t growths, generation;
};

struct listed_birth {
    uint64_t address, size; /* 0 for a mapping, and if the record is unused */
    uint32_t site, process;
};

void births_deinit(struct births *births)
{
    for (size_t i = 0; i < births->process_count; i++)
        range_set_clear(&births->mappings[i], NULL, NULL);
    id_map_clear(&births->first_sizes);
    id_map_clear(&births->mapping_sizes);
    id_map_clear(&births->mapping_parts);
    free(births->mappings);
    free(births->records);
    free(births->listed);
}

static uint32_t claim_record(struct births *births)
{
    while (!births->first_unused) {
        size_t count = births->first_unused = births->record_count;
        if (count > UINT32_MAX)
            mem_exhausted();
        if (births->are_listed)
            (void)MEM_APPEND(births->listed, count);
        (void)MEM_APPEND(births->records, births->record_count);
    }
    size_t number = births->first_unused;
    births->first_unused = births->records[number].next_unused;
    return (uint32_t)number;
}

static void release_record(struct births *births, uint32_t number)
{
    if (births->records[number].growths)
        id_map_remove(&births->first_sizes, number);
    if (births->are_listed)
        births->listed[number].address = 0;
    births->records[number].next_unused = births->first_unused;
    births->first_unused = number;
}

static void add_mapping(struct births *births, const struct model_event *event, uint32_t number)
{
    while (births->process_count <= event->process)
        (void)MEM_APPEND(births->mappings, births->process_count);
    range_set_add(&births->mappings[event->process],
                  (struct range){event->address, event->size, number});
    id_map_put(&births->mapping_sizes, number, event->size);
    id_map_put(&births->mapping_parts, number, 1);
}

void births_add(struct births *births, const struct model_event *event, const struct birth *birth)
{
    uint32_t number = claim_record(births);
    births->records[number] =
        (struct birth_record){{birth->time}, birth->clock, birth->growths, birth->generation};
    if (birth->growths && birth->first_size)
        id_map_put(&births->first_sizes, number, birth->first_size);
    if (births->are_listed)
        births->listed[number] = (struct listed_birth){event->is_mapping ? 0 : event->address,
                                                       event->size, event->site, event->process};
    if (event->is_mapping)
        add_mapping(births, event, number);
    else
        *event->tag = number;
}

static inline struct birth recall(const struct births *births, uint32_t number, uint64_t size)
{
    const struct birth_record *record = &births->records[number];
    uint64_t first_size = record->growths ? id_map_get(&births->first_sizes, number) : size;
    return (struct birth){record->time,      size, record->clock, first_size, record->growths,
                          record->generation};
}

static struct birth take_part_of_mapping(struct births *births, const struct model_event *event)
{
    struct range_set *mappings = &births->mappings[event->process];
    uint32_t number = (uint32_t)range_set_find(mappings, event->address)->value;
    range_set_remove(mappings, event->address, event->size, NULL, NULL);
    struct birth birth = recall(births, number, id_map_get(&births->mapping_sizes, number));
    uint64_t parts = id_map_remove(&births->mapping_parts, number) +
                     (uint64_t)(event->amount.blocks / ONE_BLOCK);
    if (parts) {
        id_map_put(&births->mapping_parts, number, parts);
    } else {
        id_map_remove(&births->mapping_sizes, number);
        release_record(births, number);
    }
    return birth;
}

struct birth births_take(struct births *births, const struct model_event *event)
{
    if (event->is_mapping)
        return take_part_of_mapping(births, event);
    struct birth birth = recall(births, *event->tag, event->size);
    release_record(births, *event->tag);
    return birth;
}

struct birth_visit {
    const struct births *births;
    block_visitor *visit;
    void *context;
};

static void visit_range(void *context, const struct range *range)
{
    const struct birth_visit *visit = context;
    const struct listed_birth *listed = &visit->births->listed[range->value];
    visit->visit(visit->context, &(struct model_block){range->start, range->size,
                                                       visit->births->records[range->value].time,
                                                       listed->site, listed->process});
}

void births_each(const struct births *births, block_visitor *visit, void *context)
{
    struct birth_visit own = {births, visit, context};
    for (size_t i = 0; i < births->record_count; i++)
        if (births->listed[i].address)
            visit_range(&own,
                        &(struct range){births->listed[i].address, births->listed[i].size, i});
    for (size_t i = 0; i < births->process_count; i++)
        range_set_each(&births->mappings[i], visit_range, &own);
}
