#include "analyzer/model/slices.h"

#include <stdlib.h>
#include <sys/param.h>

/* Six doublings make a millisecond. */
#define FIRST_INTERVAL UINT64_C(15625)
/* Keeps a damaged experiment's times from overflowing the arithmetic. */
#define LATEST_TIME (UINT64_C(1) << 62)

static uint64_t next_slice(const struct slices *slices)
{
    return (slices->past_count + 1) * (FIRST_INTERVAL << slices->doublings);
}

static void drop_every_other(struct slices *slices)
{
    struct change_sums sum = {0};
    for (size_t i = 0; i < SLICE_LIMIT / 2; i++) {
        struct slice first = slices->items[2 * i], second = slices->items[2 * i + 1];
        slices->items[2 * i] = slices->items[2 * i + 1] = (struct slice){0};
        change_sums_add_all(&sum, &first.changes);
        change_sums_add_all(&sum, &second.changes);
        free(first.changes.items);
        free(second.changes.items);
        slices->items[i] = (struct slice){second.time, second.level, change_sums_copy(&sum)};
        change_sums_reset(&sum);
    }
    change_sums_deinit(&sum);
    slices->past_count = SLICE_LIMIT / 2;
    slices->doublings++;
}

static void describe_present(struct slices *slices, uint64_t time)
{
    struct slice *slice = &slices->items[slices->past_count];
    free(slice->changes.items);
    *slice = (struct slice){time, slices->level, change_sums_copy(&slices->recent)};
}

static void change(struct slices *slices, uint32_t site, uint64_t bytes)
{
    change_sums_add(&slices->recent, site, bytes);
    slices->level += bytes;
}

static void let_go(struct slices *slices)
{
    const struct byte_changes *leaving = &slices->leaving.changes;
    for (size_t i = 0; i < leaving->count; i++)
        change(slices, leaving->items[i].index, leaving->items[i].bytes);
    if (leaving->count)
        change_sums_reset(&slices->leaving);
}

static void advance(struct slices *slices, uint64_t time)
{
    if (time <= slices->time)
        return;
    let_go(slices);
    slices->time = MIN(time, LATEST_TIME);
    while (slices->time > next_slice(slices)) {
        if (slices->past_count == SLICE_LIMIT) {
            drop_every_other(slices);
            continue;
        }
        describe_present(slices, next_slice(slices));
        slices->past_count++;
        change_sums_reset(&slices->recent);
    }
}

/* What a process leaves at its end goes once anything later happens, so that the last slice
 * shows the heap with which the run ended. */
static void add(struct slices *slices, uint32_t site, uint64_t time, int64_t bytes, bool is_leaving)
{
    if (!is_leaving)
        let_go(slices);
    advance(slices, time);
    if (is_leaving)
        change_sums_add(&slices->leaving, site, (uint64_t)bytes);
    else
        change(slices, site, (uint64_t)bytes);
}

static void note_change(void *context, const struct model_event *event)
{
    struct slices *slices = context;
    if (event->kind == slices->kind)
        add(slices, event->site, event->time, event->amount.bytes, event->change >= CHANGE_LEAKED);
}

static void note_restatement(void *context, const struct model_restatement *restatement)
{
    struct slices *slices = context;
    if (slices->kind != EXP_KIND_MALLOC)
        return;
    if (!slices->first_known)
        slices->first_known = restatement->time;
    add(slices, restatement->site, restatement->time, restatement->live_bytes,
        restatement->is_leaving);
}

struct slices *slices_create(struct model *model, enum exp_kind kind)
{
    struct slices *slices = mem_zeroed(1, sizeof *slices);
    slices->model = model;
    slices->kind = kind;
    model_listen(model, (struct model_listener){.changed = note_change,
                                                .restated = note_restatement,
                                                .context = slices});
    return slices;
}

void slices_finish(struct slices *slices)
{
    const struct model *model = slices->model;
    if (model->experiment_count != 1)
        return;
    for (size_t i = 0; i < model->process_count; i++)
        if (model->processes[i].running)
            advance(slices, model->experiments[0].duration);
    describe_present(slices, slices->time);
    slices->count = slices->past_count + 1;
}

void slices_destroy(struct slices *slices)
{
    if (!slices)
        return;
    for (size_t i = 0; i <= SLICE_LIMIT; i++)
        free(slices->items[i].changes.items);
    change_sums_deinit(&slices->recent);
    change_sums_deinit(&slices->leaving);
    free(slices);
}
