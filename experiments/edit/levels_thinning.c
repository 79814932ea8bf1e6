#include "experiments/edit/levels_thinning.h"

#include "experiments/base/string_set.h"
#include "experiments/format/levels.h"

#include <stdlib.h>
#include <sys/param.h>

#define NONE UINT32_MAX
/* The newest notes stay as they are, up to this part of the target. */
#define NEWEST_SHARE 8
/* A process's life measures 2 at most: see distance(). At the widest gap, nothing optional stays.
 */
#define WIDEST_GAP 8.0
#define SEARCH_STEPS 20

struct note {
    const struct exp_level_header *header;
    uint32_t previous, next; /* of its process */
    size_t first_place;      /* in `restated_by` */
    bool is_kept;
};

struct series {
    uint32_t first, last, highest;
    double per_nanosecond, per_work;
    double relevance; /* the part of the time since its start that it has lived */
};

struct thinning {
    struct note *notes;
    size_t note_count, place_count;
    struct series *series; /* one for each process */
    size_t series_count;
    uint32_t *restated_by; /* for each place of each note, the next note that has it too */
    uint32_t first_newest;
};

static void add_note(struct thinning *thinning, const struct exp_level_header *header,
                     size_t process)
{
    uint32_t index = (uint32_t)thinning->note_count;
    if (process >= thinning->series_count)
        *MEM_APPEND(thinning->series, thinning->series_count) =
            (struct series){.first = index, .last = NONE, .highest = index};
    struct series *series = &thinning->series[process];
    *MEM_APPEND(thinning->notes, thinning->note_count) =
        (struct note){header, series->last, NONE, thinning->place_count, false};
    thinning->place_count += header->place_count;
    if (series->last != NONE)
        thinning->notes[series->last].next = index;
    series->last = index;
    if (header->level > thinning->notes[series->highest].header->level)
        series->highest = index;
}

static bool list_notes(struct thinning *thinning, const char *bytes, size_t size,
                       size_t newest_size)
{
    struct string_set lineages = {0};
    while (size >= sizeof(struct exp_level_header)) {
        const struct exp_level_header *header = (const struct exp_level_header *)bytes;
        if (!exp_level_header_is_possible(header) || exp_level_size(header) > size ||
            !exp_level_body_is_possible(header))
            break;
        add_note(thinning, header, string_set_add(&lineages, exp_level_lineage(header)));
        thinning->first_newest += size > newest_size;
        bytes += exp_level_size(header);
        size -= exp_level_size(header);
    }
    string_set_clear(&lineages);
    return size == 0 && thinning->note_count;
}

static void find_restatements(struct thinning *thinning, const struct series *series)
{
    struct id_map later = {0}; /* stack -> 1 + a note */
    for (uint32_t index = series->last; index != NONE; index = thinning->notes[index].previous) {
        const struct note *note = &thinning->notes[index];
        for (size_t i = 0; i < note->header->place_count; i++) {
            uint32_t stack = exp_level_places(note->header)[i].stack;
            thinning->restated_by[note->first_place + i] = (uint32_t)id_map_get(&later, stack) - 1;
            id_map_put(&later, stack, index + UINT64_C(1));
        }
    }
    id_map_clear(&later);
}

static void find_scales(const struct thinning *thinning, struct series *series)
{
    const struct exp_level_header *first = thinning->notes[series->first].header;
    const struct exp_level_header *last = thinning->notes[series->last].header;
    uint64_t now = thinning->notes[thinning->note_count - 1].header->time;
    double life = (double)(last->time - first->time) + 1;
    series->relevance = last->flags & EXP_LEVEL_LAST ? life / ((double)(now - first->time) + 1) : 1;
    series->per_nanosecond = series->relevance / life;
    series->per_work = series->relevance / ((double)(last->work - first->work) + 1);
}

/* Time and work count alike, so that a short load on an idle server keeps its share of notes. */
static double distance(const struct series *series, const struct exp_level_header *from,
                       const struct exp_level_header *to)
{
    return (double)(to->time - from->time) * series->per_nanosecond +
           (double)(to->work - from->work) * series->per_work;
}

/* Drops each note without which its neighbours are no more than `gap` apart. */
static void choose(struct thinning *thinning, const struct series *series, double gap)
{
    const struct exp_level_header *kept = thinning->notes[series->first].header;
    bool is_forgotten =
        series->last < thinning->first_newest && series->relevance < gap / WIDEST_GAP;
    for (uint32_t index = series->first; index != NONE; index = thinning->notes[index].next) {
        struct note *note = &thinning->notes[index];
        note->is_kept =
            !is_forgotten &&
            (index == series->first || index == series->last || index >= thinning->first_newest ||
             (index == series->highest && gap < WIDEST_GAP / 2) ||
             distance(series, kept, thinning->notes[note->next].header) > gap);
        if (note->is_kept)
            kept = note->header;
    }
}

/* The latest figures of each place in a kept note and in the dropped ones before it. Counts them,
 * and stores them if there is an `out`. */
static uint32_t gather(const struct thinning *thinning, uint32_t kept, struct exp_level_place *out)
{
    uint32_t count = 0, index = kept;
    do {
        const struct note *note = &thinning->notes[index];
        uint64_t lag = thinning->notes[kept].header->number - note->header->number;
        for (size_t i = 0; i < note->header->place_count; i++) {
            if (thinning->restated_by[note->first_place + i] <= kept)
                continue;
            if (out) {
                out[count] = exp_level_places(note->header)[i];
                out[count].lag = (uint32_t)MIN(out[count].lag + lag, UINT32_MAX);
            }
            count++;
        }
        index = note->previous;
    } while (index != NONE && !thinning->notes[index].is_kept);
    return count;
}

/* The size of the file at this gap. It is written if there is an `out`. */
static size_t lay_out(struct thinning *thinning, double gap, char *out)
{
    for (size_t i = 0; i < thinning->series_count; i++)
        choose(thinning, &thinning->series[i], gap);
    size_t size = 0;
    for (uint32_t index = 0; index < thinning->note_count; index++) {
        if (!thinning->notes[index].is_kept)
            continue;
        const struct exp_level_header *old = thinning->notes[index].header;
        struct exp_level_header header = *old;
        header.place_count = gather(
            thinning, index, out ? (struct exp_level_place *)(out + size + sizeof header) : NULL);
        size_t end = size + exp_level_size(&header);
        if (out) {
            memcpy(out + size, &header, sizeof header);
            memcpy(out + end - header.lineage_size, exp_level_lineage(old), header.lineage_size);
        }
        size = end;
    }
    return size;
}

static double narrowest_gap(struct thinning *thinning, size_t target)
{
    double too_narrow = 0, wide_enough = WIDEST_GAP;
    for (int step = 0; step < SEARCH_STEPS; step++) {
        double gap = (too_narrow + wide_enough) / 2;
        *(lay_out(thinning, gap, NULL) <= target ? &wide_enough : &too_narrow) = gap;
    }
    return wide_enough;
}

char *levels_thin(const char *bytes, size_t size, size_t target, size_t *new_size)
{
    struct thinning thinning = {0};
    char *thinned = NULL;
    if (list_notes(&thinning, bytes, size, target / NEWEST_SHARE)) {
        thinning.restated_by = mem_zeroed(thinning.place_count + 1, sizeof *thinning.restated_by);
        for (size_t i = 0; i < thinning.series_count; i++) {
            find_restatements(&thinning, &thinning.series[i]);
            find_scales(&thinning, &thinning.series[i]);
        }
        double gap = narrowest_gap(&thinning, target);
        thinned = mem_zeroed(lay_out(&thinning, gap, NULL) + 1, 1);
        *new_size = lay_out(&thinning, gap, thinned);
    }
    free(thinning.restated_by);
    free(thinning.series);
    free(thinning.notes);
    return thinned;
}
