#include "experiments/base/range_set.h"

#include "experiments/base/memory.h"

#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

static uint64_t range_end(const struct range *range)
{
    return range->start + MIN(range->size, UINT64_MAX - range->start);
}

/* Ranges that overlap are equal, so that a search finds any that meets the key. */
static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    return range_end(a) <= b->start ? -1 : range_end(b) <= a->start;
}

static struct range *find_overlap(const struct range_set *set, const struct range *key)
{
    struct range **found =
        range_end(key) > key->start ? tfind(key, &set->root, compare_ranges) : NULL;
    return found ? *found : NULL;
}

void range_set_add(struct range_set *set, struct range range)
{
    if (range_end(&range) == range.start)
        return;
    struct range *copy = mem_zeroed(1, sizeof *copy);
    *copy = range;
    if (!tsearch(copy, &set->root, compare_ranges))
        mem_exhausted();
}

const struct range *range_set_find(const struct range_set *set, uint64_t address)
{
    return find_overlap(set, &(struct range){.start = address, .size = 1});
}

bool range_set_remove(struct range_set *set, uint64_t start, uint64_t size, range_handler *handler,
                      void *context)
{
    struct range cut = {.start = start, .size = size};
    bool removed = false;
    for (struct range *found; (found = find_overlap(set, &cut)); removed = true) {
        struct range old = *found;
        tdelete(found, &set->root, compare_ranges);
        free(found);
        uint64_t from = MAX(old.start, start), to = MIN(range_end(&old), range_end(&cut));
        range_set_add(set, (struct range){old.start, from - old.start, old.value});
        range_set_add(set, (struct range){to, range_end(&old) - to, old.value});
        if (handler)
            handler(context, &(struct range){from, to - from, old.value},
                    (from > old.start) + (to < range_end(&old)));
    }
    return removed;
}

void range_set_clear(struct range_set *set, range_handler *handler, void *context)
{
    range_set_remove(set, 0, UINT64_MAX, handler, context);
}

struct range_visitor {
    void (*visit)(void *context, const struct range *range);
    void *context;
};

static void visit_node(const void *node, VISIT order, void *context)
{
    const struct range_visitor *visitor = context;
    if (order == postorder || order == leaf)
        visitor->visit(visitor->context, *(const struct range *const *)node);
}

void range_set_each(const struct range_set *set,
                    void (*visit)(void *context, const struct range *range), void *context)
{
    twalk_r(set->root, visit_node, &(struct range_visitor){visit, context});
}

void range_set_cover(struct range_set *set, uint64_t start, uint64_t size)
{
    range_set_remove(set, start, size, NULL, NULL);
    range_set_add(set, (struct range){start, size, 0});
}
