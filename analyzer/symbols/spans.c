#include "analyzer/symbols/spans.h"

#include "experiments/base/memory.h"
#include "experiments/base/order.h"

#include <stdlib.h>

void sym_spans_add(struct sym_spans *spans, uint64_t start, uint64_t end, uint64_t value)
{
    if (start < end)
        *MEM_APPEND(spans->items, spans->count) =
            (struct sym_span){.start = start, .end = end, .value = value};
}

static int compare_spans(const void *left, const void *right)
{
    const struct sym_span *a = left;
    const struct sym_span *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->end != b->end)
        return a->end > b->end ? -1 : 1;
    return (a->value > b->value) - (a->value < b->value);
}

void sym_spans_sort(struct sym_spans *spans)
{
    if (spans->count == 0)
        return;
    struct sym_span *items = spans->items;
    qsort(items, spans->count, sizeof *items, compare_spans);
    uint64_t reach = 0;
    for (size_t i = 0; i < spans->count; i++) {
        if (items[i].end > reach)
            reach = items[i].end;
        items[i].reach = reach;
    }
}

static size_t count_starting_by(const struct sym_spans *spans, uint64_t address)
{
    return COUNT_LEADING(i, spans->count, spans->items[i].start <= address);
}

const struct sym_span *sym_spans_find(const struct sym_spans *spans, uint64_t address,
                                      const struct sym_span *previous)
{
    const struct sym_span *items = spans->items;
    size_t left = previous ? (size_t)(previous - items) : count_starting_by(spans, address);
    for (; left > 0 && items[left - 1].reach > address; left--)
        if (items[left - 1].end > address)
            return &items[left - 1];
    return NULL;
}

struct sym_spans *sym_spans_of_entry(struct sym_spans_by_entry *entries, uint64_t offset,
                                     bool *is_new)
{
    uint64_t number = id_map_get(&entries->numbers, offset);
    *is_new = !number;
    if (number)
        return &entries->lists[number - 1];
    id_map_put(&entries->numbers, offset, entries->count + 1);
    return MEM_APPEND(entries->lists, entries->count);
}

void sym_spans_by_entry_deinit(struct sym_spans_by_entry *entries)
{
    for (size_t i = 0; i < entries->count; i++)
        free(entries->lists[i].items);
    free(entries->lists);
    id_map_clear(&entries->numbers);
}
