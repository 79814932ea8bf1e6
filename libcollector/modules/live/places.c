#include "libcollector/modules/live/places.h"

#include "libcollector/modules/live/accounts.h"

static struct exp_stats_tally_table *table_of(const struct account *account)
{
    return __atomic_load_n(&account->table, __ATOMIC_ACQUIRE);
}

bool places_sum(uint64_t stack, struct exp_stats_tally *sum)
{
    *sum = (struct exp_stats_tally){0};
    for (const struct account *account = accounts_first(); account; account = account->next) {
        struct exp_stats_tally_table *table = table_of(account);
        const struct exp_stats_tally *tally = table ? tally_slot(table, (uint32_t)stack) : NULL;
        if (tally && tally->stack == stack)
            exp_stats_tally_add(sum, *tally, statistics.header->resets);
    }
    return sum->stack;
}

static void each_tally(void (*visit)(struct place_list *list, struct exp_stats_tally tally),
                       struct place_list *list)
{
    for (const struct account *account = accounts_first(); account; account = account->next) {
        const struct exp_stats_tally_table *table = table_of(account);
        for (size_t i = 0; table && i < table->capacity; i++)
            if (table->slots[i].stack)
                visit(list, table->slots[i]);
    }
}

/* Stack ids count up from 1, so they index the sums. */
static void make_room_for(struct place_list *list, struct exp_stats_tally tally)
{
    list->count = exp_stats_larger(list->count, (uint64_t)tally.stack + 1);
}

static void add_to_sum(struct place_list *list, struct exp_stats_tally tally)
{
    if (tally.stack < list->count)
        exp_stats_tally_add(&list->sums[tally.stack], tally, statistics.header->resets);
}

static bool goes_later(const struct exp_stats_tally *a, const struct exp_stats_tally *b)
{
    return a->bytes != b->bytes ? a->bytes < b->bytes : a->stack > b->stack;
}

static void sift_down(struct exp_stats_tally *heap, size_t count, size_t root,
                      struct exp_stats_tally item)
{
    for (size_t child; (child = 2 * root + 1) < count; root = child) {
        child += child + 1 < count && goes_later(&heap[child + 1], &heap[child]);
        if (!goes_later(&heap[child], &item))
            break;
        heap[root] = heap[child];
    }
    heap[root] = item;
}

/* Heapsort, since qsort allocates. */
static void sort(struct exp_stats_tally *sums, size_t count)
{
    for (size_t root = count / 2; root-- > 0;)
        sift_down(sums, count, root, sums[root]);
    while (count-- > 1) {
        struct exp_stats_tally last = sums[count];
        sums[count] = sums[0];
        sift_down(sums, count, 0, last);
    }
}

bool places_list(struct place_list *list, uint64_t min_bytes)
{
    *list = (struct place_list){.count = 1};
    each_tally(make_room_for, list);
    list->mapped_size = list->count * sizeof *list->sums;
    if (!(list->sums = HOST->map_memory(list->mapped_size)))
        return false;
    each_tally(add_to_sum, list);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (!exp_stats_is_idle(&list->sums[i]) && list->sums[i].bytes >= min_bytes)
            list->sums[kept++] = list->sums[i];
    list->count = kept;
    sort(list->sums, kept);
    return true;
}

void places_release(struct place_list *list)
{
    HOST->unmap_memory(list->sums, list->mapped_size);
}

struct heapledger_place places_figures(const struct exp_stats_tally *sum)
{
    return (struct heapledger_place){
        .id = sum->stack,
        .live_bytes = exp_stats_bytes_of(sum),
        .live_blocks = exp_stats_blocks_of(sum),
        .bytes = sum->bytes,
        .allocations = sum->allocations,
        .freed_bytes = sum->freed_bytes,
        .frees = sum->frees,
        .mean_life = (uint64_t)exp_stats_mean_life(sum->in_time, sum->frees),
        .longest_life = sum->in_time.longest,
        .mean_life_bytes = (uint64_t)(exp_stats_mean_life(sum->in_bytes, sum->frees) + 0.5),
        .longest_life_bytes = sum->in_bytes.longest,
        .mean_life_generations = exp_stats_mean_life(sum->in_generations, sum->frees),
        .longest_life_generations = sum->in_generations.longest};
}
