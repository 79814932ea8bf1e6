#include "analyzer/top/watch.h"

#include <stdlib.h>

static void remember_reading(void *context, const struct model_reading *reading)
{
    struct watch *watch = context;
    if (reading->resident)
        id_map_put(&watch->residents, reading->process, reading->resident);
}

static void forget_reading(void *context, uint32_t process)
{
    struct watch *watch = context;
    id_map_remove(&watch->residents, process);
}

static void zero_once_caught_up(struct watch *watch)
{
    if (!watch->zero.is_set && watch->found->model->followed &&
        !followed_is_behind(&watch->followed))
        watch_set_zero(watch);
}

bool watch_open(struct watch *watch, struct findings *found, const struct string_list *paths,
                struct exp_error *error)
{
    *watch =
        (struct watch){.found = found, .followed = followed_of(found), .places = {.found = found}};
    watch->followed.follower.opens_in_steps = true;
    found->timeline = timeline_create(found->model);
    model_listen(found->model, (struct model_listener){.measured = remember_reading,
                                                       .process_ended = forget_reading,
                                                       .context = watch});
    if (!follower_open(&watch->followed.follower, paths, error))
        return false;
    zero_once_caught_up(watch);
    return true;
}

void watch_close(struct watch *watch)
{
    follower_close(&watch->followed.follower);
    place_table_deinit(&watch->places);
    id_map_clear(&watch->residents);
    free(watch->zero.sizes);
}

void watch_step(struct watch *watch)
{
    followed_step(&watch->followed);
    zero_once_caught_up(watch);
}

void watch_settle(struct watch *watch)
{
    if (followed_settle(&watch->followed))
        place_table_update(&watch->places);
}

static uint64_t site_size(const struct model *model, size_t site)
{
    return model_site_figures(model, &model->sites[site]).of[SIZE_METRIC];
}

void watch_set_zero(struct watch *watch)
{
    const struct model *model = watch->found->model;
    free(watch->zero.sizes);
    watch->zero.sizes = mem_zeroed(model->site_count, sizeof *watch->zero.sizes);
    watch->zero.site_count = model->site_count;
    for (size_t i = 0; i < model->site_count; i++)
        watch->zero.sizes[i] = site_size(model, i);
    watch->zero.time = model->experiments[0].duration;
    watch->zero.is_set = true;
}

int64_t watch_site_change(const struct watch *watch, uint32_t site)
{
    if (!watch->zero.is_set)
        return 0;
    uint64_t before = site < watch->zero.site_count ? watch->zero.sizes[site] : 0;
    return (int64_t)(site_size(watch->found->model, site) - before);
}

uint64_t watch_resident(const struct watch *watch)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < watch->residents.capacity; i++)
        sum += watch->residents.slots[i].value;
    return sum;
}
