#include "analyzer/serve/block_list.h"

#include <stdlib.h>
#include <sys/param.h>

/* Holds at most twice the limit: then the worse half is dropped. */
struct ranking {
    const struct block_list *list;
    struct model_block *blocks;
    size_t count, capacity;
    uint64_t seen;
};

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_blocks(const void *left, const void *right, void *context)
{
    const struct model_block *a = left, *b = right;
    const struct ranking *ranking = context;
    int order = ranking->list->by_age ? 0 : compare_numbers(b->size, a->size);
    order = order ? order : compare_numbers(a->time, b->time);
    order = order ? order : compare_numbers(a->address, b->address);
    return ranking->list->is_ascending ? -order : order;
}

static void keep_best(struct ranking *ranking)
{
    if (ranking->count)
        qsort_r(ranking->blocks, ranking->count, sizeof *ranking->blocks, compare_blocks, ranking);
    ranking->count = MIN(ranking->count, ranking->list->limit);
}

static void consider(void *context, const struct model_block *block)
{
    struct ranking *ranking = context;
    const struct block_list *list = ranking->list;
    uint32_t place = place_of_site(list->places, block->site);
    if (place == NO_PLACE || (list->place != NO_PLACE && place != list->place))
        return;
    bool has_dropped = ranking->seen++ > ranking->count;
    if (has_dropped && compare_blocks(block, &ranking->blocks[list->limit - 1], ranking) > 0)
        return;
    if (ranking->count / 2 >= list->limit)
        keep_best(ranking);
    if (ranking->count == ranking->capacity) {
        ranking->capacity = 2 * ranking->capacity + 1;
        ranking->blocks = mem_resize(ranking->blocks, ranking->capacity, sizeof *block);
    }
    ranking->blocks[ranking->count++] = *block;
}

uint64_t block_list_write(const struct block_list *list, struct output *output)
{
    static const struct column columns[] = {
        {"place", NULL, COLUMN_NUMBER},    {"pid", NULL, COLUMN_NUMBER},
        {"address", NULL, COLUMN_ADDRESS}, {"size", NULL, COLUMN_BYTES},
        {"age", NULL, COLUMN_DURATION},
    };
    const struct model *model = list->places->found->model;
    struct ranking ranking = {.list = list};
    ages_each_live_block(list->places->found->ages, consider, &ranking);
    if (list->with_leaks)
        ages_each_leak(list->places->found->ages, consider, &ranking);
    if (list->follower->replay)
        replay_each_listed_block(list->follower->replay, consider, &ranking);
    keep_best(&ranking);
    struct table *table = table_begin(output, "blocks", NULL, columns, COUNT_OF(columns));
    for (size_t i = 0; i < ranking.count; i++) {
        const struct model_block *block = &ranking.blocks[i];
        const struct model_process *process = &model->processes[block->process];
        uint64_t now = model->experiments[process->experiment].duration;
        table_number(table, place_of_site(list->places, block->site));
        table_number(table, process->pid);
        table_number(table, block->address);
        table_number(table, block->size);
        table_number(table, now - MIN(now, block->time));
    }
    table_end(table);
    free(ranking.blocks);
    return ranking.seen - ranking.count;
}
