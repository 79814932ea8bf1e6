#include "experiments/edit/levels_file.h"

#include "experiments/edit/files.h"
#include "experiments/edit/levels_thinning.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define NEW_LEVELS_FILE EXP_LEVELS_FILE ".new"

void levels_file_init(struct levels_file *levels, int directory, uint64_t room, uint64_t *size_used)
{
    *levels = (struct levels_file){.directory = directory, .file = -1, .room = room};
    levels->size_used = size_used;
    levels->thinning_size = room;
}

void levels_file_deinit(struct levels_file *levels)
{
    exp_close_file(levels->file);
}

static void set_size(struct levels_file *levels, uint64_t size)
{
    __atomic_add_fetch(levels->size_used, size - levels->size, __ATOMIC_RELAXED);
    levels->size = size;
}

/* In one step, so that a reader has a whole file whenever we are killed. */
static bool replace(struct levels_file *levels, const char *bytes, size_t size)
{
    unlinkat(levels->directory, NEW_LEVELS_FILE, 0);
    int file = exp_open_regular(levels->directory, NEW_LEVELS_FILE, O_RDWR | O_CREAT | O_EXCL);
    if (file < 0 || !exp_write_at(file, bytes, size, 0) ||
        renameat(levels->directory, NEW_LEVELS_FILE, levels->directory, EXP_LEVELS_FILE) != 0) {
        exp_close_file(file);
        unlinkat(levels->directory, NEW_LEVELS_FILE, 0);
        return false;
    }
    exp_close_file(levels->file);
    levels->file = file;
    set_size(levels, size);
    /* What must stay may fill the room; thinning at every note would not help then. */
    levels->thinning_size = MAX(levels->room, size + size / 4);
    return true;
}

static bool thin(struct levels_file *levels)
{
    size_t size = 0;
    char *bytes = mem_resize(NULL, levels->size, 1);
    char *thinned = exp_read_whole(levels->file, bytes, levels->size, 0)
                        ? levels_thin(bytes, levels->size, levels->room / 4 * 3, &size)
                        : NULL;
    free(bytes);
    bool is_replaced = thinned && replace(levels, thinned, size);
    free(thinned);
    return is_replaced;
}

static bool append(struct levels_file *levels, const struct exp_level_header *note)
{
    if (levels->file < 0)
        levels->file =
            exp_open_regular(levels->directory, EXP_LEVELS_FILE, O_RDWR | O_CREAT | O_EXCL);
    if (levels->file < 0 ||
        (levels->size && levels->size + exp_level_size(note) > levels->thinning_size &&
         !thin(levels)))
        return false;
    uint64_t end = levels->size;
    if (!exp_append(levels->file, &(struct iovec){(void *)note, exp_level_size(note)}, 1, &end))
        return false;
    set_size(levels, end);
    levels->number = note->number;
    levels->time = note->time;
    return true;
}

/* Not 0. It takes a third of the memory that the figures would. */
static uint64_t digest(const struct exp_level_place *place)
{
    const uint64_t figures[] = {place->live_blocks, place->live_bytes, place->allocations,
                                place->bytes, place->frees};
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        hash = (hash ^ figures[i]) * UINT64_C(0xbf58476d1ce4e5b9);
        hash = (hash ^ hash >> 29) * UINT64_C(0x94d049bb133111eb);
        hash ^= hash >> 32;
    }
    return hash | 1;
}

static uint32_t list_changes(const struct level_track *track, const struct exp_statistics *stats,
                             struct exp_level_place *changes)
{
    uint32_t count = 0;
    for (size_t i = 0; i < stats->place_count; i++) {
        const struct exp_stats_place *place = &stats->places[i];
        struct exp_level_place figures = {.stack = (uint32_t)place->stack,
                                          .time = place->time,
                                          .live_blocks = place->live_blocks,
                                          .live_bytes = place->live_bytes,
                                          .allocations = place->allocations,
                                          .bytes = place->bytes,
                                          .frees = place->frees};
        if (id_map_get(&track->digests, figures.stack) != digest(&figures))
            changes[count++] = figures;
    }
    return count;
}

uint64_t levels_file_add(struct levels_file *levels, struct level_track *track, uint64_t time,
                         uint32_t flags, const struct exp_statistics *stats)
{
    size_t length = strlen(track->lineage);
    /* Thinning may bring all of a process's places into one note. */
    if (track->digests.count + stats->place_count > EXP_LEVELS_MAX_PLACES)
        return 0;
    struct exp_level_header header = {.magic = EXP_LEVELS_MAGIC,
                                      .place_count = (uint32_t)stats->place_count,
                                      .lineage_size = (uint32_t)(length / 8 + 1) * 8,
                                      .flags = flags,
                                      .number = levels->number + 1,
                                      .time = MAX(time, levels->time),
                                      .work = MAX(stats->totals.work, track->work),
                                      .level = stats->totals.level,
                                      .peak = stats->totals.peak};
    struct exp_level_header *note = mem_resize(NULL, exp_level_size(&header), 1);
    struct exp_level_place *places = (struct exp_level_place *)(note + 1);
    *note = header;
    note->place_count = list_changes(track, stats, places);
    memcpy(memset(places + note->place_count, 0, note->lineage_size), track->lineage, length);

    /* A process that has wrecked its figures must not spoil the file for the others. */
    bool is_added = exp_level_header_is_possible(note) && exp_level_body_is_possible(note) &&
                    append(levels, note);
    if (is_added) {
        for (size_t i = 0; i < note->place_count; i++)
            id_map_put(&track->digests, places[i].stack, digest(&places[i]));
        track->work = note->work;
        track->has_note = true;
    }
    uint64_t size = is_added ? exp_level_size(note) : 0;
    free(note);
    return size;
}
