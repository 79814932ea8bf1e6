#include "analyzer/model/ages.h"

#include <stdlib.h>

enum {
    SHORT_LIFE = 100, /* allocations of the process */
    LEAKS_KEPT = 250000,
};

/* The old block of a realloc, until the new one arrives. */
struct resize {
    struct birth birth;
    uint64_t address;
};

struct ages {
    const struct model *model;
    enum exp_kind kind;
    struct births births;
    struct lives *sites;
    size_t site_count;
    struct resize *resizes;
    size_t resize_count;
    struct id_map resize_numbers; /* by process and thread */
    bool has_generations;
    struct model_block *leaks; /* in the order of their processes' ends */
    size_t leak_count;
    struct {
        life_listener *tell;
        void *context;
    } * listeners;
    size_t listener_count;
};

static void tell_listeners(const struct ages *ages, const struct model_event *event, uint64_t birth)
{
    for (size_t i = 0; i < ages->listener_count; i++)
        ages->listeners[i].tell(ages->listeners[i].context, event, birth);
}

static void keep_longer_chain(struct lives *lives, struct chain chain)
{
    if (chain.steps > lives->longest_chain.steps)
        lives->longest_chain = chain;
}

void lives_add(struct lives *sum, const struct lives *lives)
{
    sum->blocks += lives->blocks;
    sum->has_only_times |= lives->has_only_times;
    sum->short_lived += lives->short_lived;
    sum->freed_bytes += lives->freed_bytes;
    sum->growths += lives->growths;
    sum->moved_bytes += lives->moved_bytes;
    keep_longer_chain(sum, lives->longest_chain);
    for (size_t i = 0; i < MEASURES; i++) {
        sum->sums[i] += lives->sums[i];
        sum->longest[i] = MAX(sum->longest[i], lives->longest[i]);
    }
}

double lives_mean(const struct lives *lives, enum measure measure)
{
    double mean = lives->blocks > 0 ? lives->sums[measure] / lives->blocks : 0;
    return MAX(0, MIN(mean, 0x1p63));
}

static struct lives *lives_at(struct ages *ages, uint32_t site)
{
    while (ages->site_count <= site)
        (void)MEM_APPEND(ages->sites, ages->site_count);
    return &ages->sites[site];
}

static struct resize *resize_of(struct ages *ages, const struct model_event *event)
{
    uint64_t key = (uint64_t)event->process << 32 | event->caller;
    uint64_t number = id_map_get(&ages->resize_numbers, key);
    if (!number) {
        (void)MEM_APPEND(ages->resizes, ages->resize_count);
        id_map_put(&ages->resize_numbers, key, number = ages->resize_count);
    }
    return &ages->resizes[number - 1];
}

static void note_birth(struct ages *ages, const struct model_event *event)
{
    struct birth birth = {
        .time = event->time,
        .size = event->size,
        .clock = event->clock,
        .first_size = event->size,
        .generation = (uint32_t)ages->model->processes[event->process].generation,
    };
    struct resize *old = event->resizes ? resize_of(ages, event) : NULL;
    if (old && old->address && event->size > old->birth.size) {
        struct lives *lives = lives_at(ages, event->site);
        birth.growths = old->birth.growths + 1;
        birth.first_size = old->birth.first_size;
        lives->growths++;
        lives->moved_bytes += old->address != event->address ? old->birth.size : 0;
        keep_longer_chain(lives, (struct chain){birth.growths, birth.first_size, event->size});
    }
    if (old)
        old->address = 0;
    births_add(&ages->births, event, &birth);
    tell_listeners(ages, event, event->time);
}

/* The latest process is always kept whole. */
static void keep_leak(void *context, const struct model_block *block)
{
    struct ages *ages = context;
    if (ages->leak_count > LEAKS_KEPT + LEAKS_KEPT / 8 &&
        ages->leaks[ages->leak_count - 1].process != block->process) {
        memmove(ages->leaks, ages->leaks + ages->leak_count - LEAKS_KEPT,
                LEAKS_KEPT * sizeof *block);
        ages->leak_count = LEAKS_KEPT;
    }
    *MEM_APPEND(ages->leaks, ages->leak_count) = *block;
}

static void note_death(struct ages *ages, const struct model_event *event)
{
    struct birth birth = births_take(&ages->births, event);
    uint32_t generation = (uint32_t)ages->model->processes[event->process].generation;
    ages->has_generations |= generation != 0;
    tell_listeners(ages, event, birth.time);
    if (event->change == CHANGE_LEAKED && ages->births.are_listed)
        keep_leak(ages, &(struct model_block){event->address, event->size, birth.time, event->site,
                                              event->process});
    if (event->change >= CHANGE_LEAKED)
        return;
    if (event->resizes)
        *resize_of(ages, event) = (struct resize){birth, event->address};
    struct lives *lives = lives_at(ages, event->site);
    struct amount freed = amount_negated(event->amount), meanwhile = event->clock;
    amount_add(&meanwhile, amount_negated(birth.clock));
    lives->freed_bytes += (uint64_t)freed.bytes;
    if (freed.blocks <= 0)
        return;
    const uint64_t life[MEASURES] = {
        [IN_TIME] = event->time - MIN(event->time, birth.time),
        [IN_BYTES] = (uint64_t)meanwhile.bytes,
        [IN_GENERATIONS] = generation - MIN(generation, birth.generation),
    };
    double blocks = (double)freed.blocks / ONE_BLOCK;
    lives->blocks += blocks;
    lives->short_lived += meanwhile.blocks < SHORT_LIFE * ONE_BLOCK ? blocks : 0;
    for (size_t i = 0; i < MEASURES; i++) {
        lives->sums[i] += blocks * (double)life[i];
        lives->longest[i] = MAX(lives->longest[i], life[i]);
    }
}

static void note_change(void *context, const struct model_event *event)
{
    struct ages *ages = context;
    if (event->kind == ages->kind)
        (event->change == CHANGE_ALLOCATED ? note_birth : note_death)(ages, event);
}

static void note_restatement(void *context, const struct model_restatement *restatement)
{
    struct ages *ages = context;
    if (!restatement->lives)
        return;
    lives_add(lives_at(ages, restatement->site), restatement->lives);
    ages->has_generations |= restatement->lives->has_generations;
}

struct ages *ages_create(struct model *model, enum exp_kind kind, bool lists_blocks)
{
    struct ages *ages = mem_zeroed(1, sizeof *ages);
    *ages = (struct ages){.model = model, .kind = kind, .births.are_listed = lists_blocks};
    model->tags_blocks[kind] = true;
    model_listen(model, (struct model_listener){.changed = note_change,
                                                .restated = note_restatement,
                                                .left = lists_blocks ? keep_leak : NULL,
                                                .context = ages});
    return ages;
}

void ages_destroy(struct ages *ages)
{
    if (!ages)
        return;
    births_deinit(&ages->births);
    id_map_clear(&ages->resize_numbers);
    free(ages->resizes);
    free(ages->sites);
    free(ages->leaks);
    free(ages->listeners);
    free(ages);
}

void ages_listen(struct ages *ages, life_listener *listener, void *context)
{
    MEM_APPEND(ages->listeners, ages->listener_count)->tell = listener;
    ages->listeners[ages->listener_count - 1].context = context;
}

const struct lives *ages_of_site(const struct ages *ages, uint32_t site)
{
    static const struct lives none;
    return site < ages->site_count ? &ages->sites[site] : &none;
}

bool ages_have_generations(const struct ages *ages)
{
    return ages->has_generations;
}

void ages_each_live_block(const struct ages *ages, block_visitor *visit, void *context)
{
    births_each(&ages->births, visit, context);
}

void ages_each_leak(const struct ages *ages, block_visitor *visit, void *context)
{
    for (size_t i = 0; i < ages->leak_count; i++)
        visit(context, &ages->leaks[i]);
}
