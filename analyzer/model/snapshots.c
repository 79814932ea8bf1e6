#include "analyzer/model/snapshots.h"

#include <stdlib.h>
#include <sys/param.h>

/* Six doublings make a millisecond. */
#define FIRST_INTERVAL UINT64_C(15625)
/* Keeps a damaged experiment's times from overflowing the arithmetic. */
#define LATEST_TIME (UINT64_C(1) << 62)

static uint64_t next_snapshot(const struct snapshots *snapshots)
{
    return (snapshots->past_count + 1) * (FIRST_INTERVAL << snapshots->doublings);
}

static void drop_every_other(struct snapshots *snapshots)
{
    struct change_sums sum = {0};
    for (size_t i = 0; i < SNAPSHOT_LIMIT / 2; i++) {
        struct snapshot first = snapshots->items[2 * i], second = snapshots->items[2 * i + 1];
        snapshots->items[2 * i] = snapshots->items[2 * i + 1] = (struct snapshot){0};
        change_sums_add_all(&sum, &first.changes);
        change_sums_add_all(&sum, &second.changes);
        free(first.changes.items);
        free(second.changes.items);
        snapshots->items[i] = (struct snapshot){second.time, second.level, change_sums_copy(&sum)};
        change_sums_reset(&sum);
    }
    change_sums_deinit(&sum);
    snapshots->past_count = SNAPSHOT_LIMIT / 2;
    snapshots->doublings++;
}

static void describe_present(struct snapshots *snapshots, uint64_t time)
{
    struct snapshot *snapshot = &snapshots->items[snapshots->past_count];
    free(snapshot->changes.items);
    *snapshot = (struct snapshot){time, snapshots->level, change_sums_copy(&snapshots->recent)};
}

static void change(struct snapshots *snapshots, uint32_t site, uint64_t bytes)
{
    change_sums_add(&snapshots->recent, site, bytes);
    snapshots->level += bytes;
}

static void let_go(struct snapshots *snapshots)
{
    const struct byte_changes *leaving = &snapshots->leaving.changes;
    for (size_t i = 0; i < leaving->count; i++)
        change(snapshots, leaving->items[i].index, leaving->items[i].bytes);
    if (leaving->count)
        change_sums_reset(&snapshots->leaving);
}

static void advance(struct snapshots *snapshots, uint64_t time)
{
    if (time <= snapshots->time)
        return;
    let_go(snapshots);
    snapshots->time = MIN(time, LATEST_TIME);
    while (snapshots->time > next_snapshot(snapshots)) {
        if (snapshots->past_count == SNAPSHOT_LIMIT) {
            drop_every_other(snapshots);
            continue;
        }
        describe_present(snapshots, next_snapshot(snapshots));
        snapshots->past_count++;
        change_sums_reset(&snapshots->recent);
    }
}

/* What a process leaves at its end goes once anything later happens, so that the last snapshot
 * shows the heap with which the run ended. */
static void add(struct snapshots *snapshots, uint32_t site, uint64_t time, int64_t bytes,
                bool is_leaving)
{
    if (!is_leaving)
        let_go(snapshots);
    advance(snapshots, time);
    if (is_leaving)
        change_sums_add(&snapshots->leaving, site, (uint64_t)bytes);
    else
        change(snapshots, site, (uint64_t)bytes);
}

static void note_change(void *context, const struct model_event *event)
{
    struct snapshots *snapshots = context;
    if (event->kind == snapshots->kind)
        add(snapshots, event->site, event->time, event->amount.bytes,
            event->change >= CHANGE_LEAKED);
}

static void note_restatement(void *context, const struct model_restatement *restatement)
{
    struct snapshots *snapshots = context;
    if (snapshots->kind != EXP_KIND_MALLOC)
        return;
    if (!snapshots->first_known)
        snapshots->first_known = restatement->time;
    add(snapshots, restatement->site, restatement->time, restatement->live_bytes,
        restatement->is_leaving);
}

struct snapshots *snapshots_create(struct model *model, enum exp_kind kind)
{
    struct snapshots *snapshots = mem_zeroed(1, sizeof *snapshots);
    snapshots->model = model;
    snapshots->kind = kind;
    model_listen(model, (struct model_listener){.changed = note_change,
                                                .restated = note_restatement,
                                                .context = snapshots});
    return snapshots;
}

void snapshots_finish(struct snapshots *snapshots)
{
    const struct model *model = snapshots->model;
    if (model->experiment_count != 1)
        return;
    for (size_t i = 0; i < model->process_count; i++)
        if (model->processes[i].running)
            advance(snapshots, model->experiments[0].duration);
    describe_present(snapshots, snapshots->time);
    snapshots->count = snapshots->past_count + 1;
}

void snapshots_destroy(struct snapshots *snapshots)
{
    if (!snapshots)
        return;
    for (size_t i = 0; i <= SNAPSHOT_LIMIT; i++)
        free(snapshots->items[i].changes.items);
    change_sums_deinit(&snapshots->recent);
    change_sums_deinit(&snapshots->leaving);
    free(snapshots);
}
