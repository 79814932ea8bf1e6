#include "analyzer/model/slices.h"

#include "experiments/base/order.h"

#include <stdlib.h>
#include <sys/param.h>

/* Six doublings make a millisecond. */
#define FIRST_INTERVAL UINT64_C(15625)
/* Keeps a damaged experiment's times from overflowing the arithmetic. */
#define LATEST_TIME (UINT64_C(1) << 61)

enum {
    FEWEST_EVEN = 64,
    MOST_MARKERS = 200,
    MOST_CHANGES = 1000000,
    SPIKE_PART = 100, /* a spike stands out by this part of its height, or more */
};

static uint64_t origin(const struct slices *slices)
{
    return MIN(slices->model->experiments[0].window.from, LATEST_TIME);
}

static struct slice last_past(const struct slices *slices)
{
    return slices->past_count ? slices->items[slices->past_count - 1]
                              : (struct slice){.time = origin(slices)};
}

static size_t even_count(const struct slices *slices)
{
    return (last_past(slices).time - origin(slices)) / slices->interval;
}

static bool is_spike(uint64_t top, uint64_t before, uint64_t after)
{
    return top - top / SPIKE_PART > MAX(before, after);
}

/* The blocks of slices after `latest` count as its own. */
static void add_changes(struct slice_sums *sums, const struct slice_changes *changes,
                        uint32_t latest)
{
    for (size_t i = 0; i < changes->count; i++) {
        struct slice_change change = changes->items[i];
        change.of = change.of < OF_LEFTOVERS ? MIN(change.of, latest) : change.of;
        slice_sums_add(sums, change);
    }
}

static void forget_present(struct slices *slices)
{
    for (; slices->count > slices->past_count; slices->count--)
        free(slices->items[slices->count - 1].changes.items);
}

static void append(struct slices *slices, struct slice slice, const struct slice_sums *sums)
{
    slice.changes = slice_sums_copy(sums);
    slices->items[slices->count++] = slice;
}

/* As one slice, or as two if there was a spike. */
static void describe_present(struct slices *slices, struct slice end)
{
    forget_present(slices);
    end.level = slices->level;
    if (is_spike(slices->top_level, last_past(slices).level, end.level) &&
        slices->top_time < end.time) {
        append(slices, (struct slice){.time = slices->top_time, .level = slices->top_level},
               &slices->rising);
        append(slices, end, &slices->recent);
        return;
    }
    struct slice_sums both = {0};
    add_changes(&both, &slices->rising.changes, (uint32_t)slices->past_count);
    add_changes(&both, &slices->recent.changes, (uint32_t)slices->past_count);
    append(slices, end, &both);
    slice_sums_deinit(&both);
}

/* For each slice, the one that it will be a part of. Those that end a run of equal numbers stay. */
static uint32_t *choose_ends(struct slices *slices)
{
    uint32_t *numbers = mem_zeroed(slices->past_count, sizeof *numbers), next = 0;
    for (size_t i = 0, first = 0, top = 0; i < slices->past_count; i++) {
        struct slice *slice = &slices->items[i];
        slice->is_even = slice->is_even && (slice->time - origin(slices)) % slices->interval == 0;
        top = slice->level > slices->items[top].level ? i : top;
        if (!slice->is_even && !slice->is_marker && i + 1 < slices->past_count)
            continue;
        if (is_spike(slices->items[top].level, first ? slices->items[first - 1].level : 0,
                     slice->level)) {
            for (; first <= top; first++)
                numbers[first] = next;
            next++;
        }
        for (; first <= i; first++)
            numbers[first] = next;
        next++;
        top = first;
    }
    return numbers;
}

/* What is not yet complete keeps its distance from the last slice that is. */
static void add_renumbered(struct slice_sums *sums, const struct slice_changes *changes,
                           const uint32_t *numbers, size_t count)
{
    for (size_t i = 0; i < changes->count; i++) {
        struct slice_change change = changes->items[i];
        if (change.of < count)
            change.of = numbers[change.of];
        else if (change.of < OF_LEFTOVERS)
            change.of += numbers[count - 1] + 1 - (uint32_t)count;
        slice_sums_add(sums, change);
    }
}

static void renumber(struct slice_sums *sums, const uint32_t *numbers, size_t count)
{
    struct slice_sums renumbered = {0};
    add_renumbered(&renumbered, &sums->changes, numbers, count);
    slice_sums_deinit(sums);
    *sums = renumbered;
}

bool slices_coarsen(struct slices *slices)
{
    if (even_count(slices) <= FEWEST_EVEN)
        return false;
    forget_present(slices);
    slices->interval *= 2;
    size_t count = slices->past_count;
    uint32_t *numbers = choose_ends(slices);
    struct slice_sums sums = {0};
    slices->count = slices->past_changes = 0;
    for (size_t i = 0; i < count; i++) {
        add_renumbered(&sums, &slices->items[i].changes, numbers, count);
        free(slices->items[i].changes.items);
        if (i + 1 < count && numbers[i + 1] == numbers[i])
            continue;
        append(slices, slices->items[i], &sums);
        slices->past_changes += slices->items[slices->count - 1].changes.count;
        slice_sums_reset(&sums);
    }
    slices->past_count = slices->count;
    renumber(&slices->rising, numbers, count);
    renumber(&slices->recent, numbers, count);
    slice_sums_deinit(&sums);
    free(numbers);
    return true;
}

/* The next even time, or a marker before that. */
static struct slice next_end(struct slices *slices)
{
    const struct model_experiment *experiment = &slices->model->experiments[0];
    struct slice end = {.time = origin(slices) + (even_count(slices) + 1) * slices->interval,
                        .is_even = true};
    while (slices->markers_passed < experiment->marker_count &&
           experiment->markers[slices->markers_passed].time <= last_past(slices).time)
        slices->markers_passed++;
    if (slices->markers_passed == experiment->marker_count || slices->markers_taken == MOST_MARKERS)
        return end;
    uint64_t marker = experiment->markers[slices->markers_passed].time;
    return marker > end.time
               ? end
               : (struct slice){.time = marker, .is_even = marker == end.time, .is_marker = true};
}

static void complete_slice(struct slices *slices, struct slice end)
{
    describe_present(slices, end);
    while (slices->past_count < slices->count)
        slices->past_changes += slices->items[slices->past_count++].changes.count;
    slice_sums_reset(&slices->rising);
    slice_sums_reset(&slices->recent);
    slices->top_time = end.time;
    slices->top_level = slices->level;
    slices->markers_taken += end.is_marker;
    if (even_count(slices) >= slices->most_even || slices->past_changes > MOST_CHANGES)
        slices_coarsen(slices);
}

/* Once all that happens at the present time is known: `--at` cannot part events of one time. */
static void note_top(struct slices *slices)
{
    if (slices->level <= slices->top_level)
        return;
    add_changes(&slices->rising, &slices->recent.changes, (uint32_t)slices->past_count);
    slice_sums_reset(&slices->recent);
    slices->top_time = slices->time;
    slices->top_level = slices->level;
}

static void change(struct slices *slices, struct slice_change change)
{
    slice_sums_add(&slices->recent, change);
    slices->level += (uint64_t)change.amount.bytes;
}

static void let_go(struct slices *slices)
{
    for (size_t i = 0; i < slices->leaving.changes.count; i++)
        change(slices, slices->leaving.changes.items[i]);
    slice_sums_reset(&slices->leaving);
}

static void advance(struct slices *slices, uint64_t time)
{
    if (time <= slices->time)
        return;
    note_top(slices);
    let_go(slices);
    slices->time = MIN(time, LATEST_TIME);
    if (slices->markers_known != slices->model->experiments[0].marker_count)
        slices->next_end = 0;
    slices->markers_known = slices->model->experiments[0].marker_count;
    while (slices->time > slices->next_end) {
        struct slice end = next_end(slices);
        if (slices->time > end.time)
            complete_slice(slices, end);
        else
            slices->next_end = end.time;
    }
}

/* The number of the slice that this time lies in. */
static uint32_t slice_at(const struct slices *slices, uint64_t time)
{
    size_t count = slices->past_count;
    if (!count || time > slices->items[count - 1].time)
        return (uint32_t)count + (time > slices->top_time);
    return (uint32_t)COUNT_LEADING(i, count, slices->items[i].time < time);
}

/* What a process leaves at its end goes once anything later happens, so that the last slice
 * shows the heap with which the run ended. `birth` is NULL if it is not known. */
static void add(struct slices *slices, uint32_t site, uint64_t time, struct amount amount,
                bool is_leaving, const uint64_t *birth)
{
    if (slices->model->experiment_count > 1)
        return;
    advance(slices, time);
    if (is_leaving) {
        slice_sums_add(&slices->leaving, (struct slice_change){site, OF_LEFTOVERS, amount});
        return;
    }
    let_go(slices);
    change(slices, (struct slice_change){site, birth ? slice_at(slices, *birth) : 0, amount});
}

static void note_life(void *context, const struct model_event *event, uint64_t birth)
{
    struct slices *slices = context;
    add(slices, event->site, event->time, event->amount, event->change >= CHANGE_LEAKED, &birth);
    if (event->change == CHANGE_ALLOCATED && slices->model->experiment_count == 1)
        slice_sums_add(&slices->recent,
                       (struct slice_change){event->site, OF_ALLOCATIONS, event->amount});
}

static void note_change(void *context, const struct model_event *event)
{
    struct slices *slices = context;
    if (event->kind == slices->kind)
        add(slices, event->site, event->time, event->amount, event->change >= CHANGE_LEAKED, NULL);
}

static void note_restatement(void *context, const struct model_restatement *restatement)
{
    struct slices *slices = context;
    if (slices->kind != EXP_KIND_MALLOC)
        return;
    if (!slices->first_known)
        slices->first_known = restatement->time;
    add(slices, restatement->site, restatement->time,
        (struct amount){.bytes = restatement->live_bytes}, restatement->is_leaving, NULL);
}

struct slices *slices_create(struct model *model, enum exp_kind kind, size_t most_even,
                             struct ages *ages)
{
    struct slices *slices = mem_zeroed(1, sizeof *slices);
    /* Each end may have a spike before it. Coarsening and the present add an end each. */
    *slices = (struct slices){
        .items = mem_zeroed(2 * (most_even + MOST_MARKERS + 2), sizeof *slices->items),
        .model = model,
        .kind = kind,
        .most_even = most_even,
        .interval = FIRST_INTERVAL,
    };
    if (ages)
        ages_listen(ages, note_life, slices);
    model_listen(model, (struct model_listener){.changed = ages ? NULL : note_change,
                                                .restated = note_restatement,
                                                .context = slices});
    return slices;
}

void slices_finish(struct slices *slices)
{
    const struct model *model = slices->model;
    if (model->experiment_count != 1) {
        slices->past_count = 0; /* those of the first, from before the others were known */
        forget_present(slices);
        return;
    }
    for (size_t i = 0; i < model->process_count; i++)
        if (model->processes[i].running)
            advance(slices, model->experiments[0].duration);
    describe_present(slices, (struct slice){.time = slices->time});
}

void slices_destroy(struct slices *slices)
{
    if (!slices)
        return;
    for (size_t i = 0; i < slices->count; i++)
        free(slices->items[i].changes.items);
    free(slices->items);
    slice_sums_deinit(&slices->rising);
    slice_sums_deinit(&slices->recent);
    slice_sums_deinit(&slices->leaving);
    free(slices);
}
