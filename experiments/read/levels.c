#include "experiments/read/levels.h"

#include "experiments/format/levels.h"
#include "experiments/read/files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

enum { READ_AHEAD = 64 * 1024 };

struct exp_level_notes {
    struct experiment *experiment;
    char *path;
    int file;
    uint64_t offset;
    bool damaged;
    char *buffer;
    size_t used, length;   /* the buffer's bytes from `used` on are the file's from `offset` on */
    uint64_t number, time; /* of the latest note that was taken in */
    uint64_t known_number; /* the same, when this file was opened */
    struct id_map work;    /* by a process's index */
    struct exp_stats_place *places;
    struct exp_level_note note;
};

struct exp_level_notes *exp_level_notes_open(struct experiment *experiment)
{
    struct exp_level_notes *notes = mem_zeroed(1, sizeof *notes);
    notes->experiment = experiment;
    notes->path = mem_format("%s/" EXP_LEVELS_FILE, experiment->path);
    notes->file = -1;
    return notes;
}

void exp_level_notes_close(struct exp_level_notes *notes)
{
    if (!notes)
        return;
    exp_close_file(notes->file);
    id_map_clear(&notes->work);
    free(notes->places);
    free(notes->buffer);
    free(notes->path);
    free(notes);
}

static bool has_latest_file(const struct exp_level_notes *notes)
{
    struct stat ours, latest;
    return fstat(notes->file, &ours) == 0 &&
           (stat(notes->path, &latest) != 0 || latest.st_ino == ours.st_ino);
}

/* False if there is none, or none but the one that is open. */
static bool open_latest_file(struct exp_level_notes *notes)
{
    if (notes->file >= 0 && has_latest_file(notes))
        return false;
    exp_close_file(notes->file);
    notes->file = exp_open_file(notes->path);
    notes->offset = notes->used = notes->length = 0;
    notes->known_number = notes->number;
    if (notes->file < 0 && errno != ENOENT) {
        exp_note_damage(notes->experiment, "%s: %s; levels over time are not shown", notes->path,
                        exp_open_failure());
        notes->damaged = true;
    }
    return notes->file >= 0;
}

static void note_damage(struct exp_level_notes *notes)
{
    exp_note_damage(notes->experiment,
                    "%s: damaged at byte %" PRIu64 "; later notes of levels are left out",
                    notes->path, notes->offset);
    notes->damaged = true;
}

/* The next `size` bytes, or NULL if the file does not have them yet. */
static const void *peek(struct exp_level_notes *notes, uint64_t size)
{
    if (notes->length - notes->used >= size)
        return notes->buffer + notes->used;
    /* A note that is cut short may be taken back, so no part of it is kept. */
    notes->used = notes->length = 0;
    if (exp_file_size(notes->file) < notes->offset + size)
        return NULL;
    size_t wanted = MAX(size, READ_AHEAD);
    notes->buffer = mem_resize(notes->buffer, wanted, 1);
    notes->length = exp_read_at(notes->file, notes->buffer, wanted, notes->offset);
    return notes->length >= size ? notes->buffer : NULL;
}

static const struct exp_level_header *peek_note(struct exp_level_notes *notes)
{
    const struct exp_level_header *note = peek(notes, sizeof *note);
    /* Reading on reads the header again, which may then be another's. */
    while (note && exp_level_header_is_possible(note) &&
           notes->length - notes->used < exp_level_size(note))
        note = peek(notes, exp_level_size(note));
    if (!note || (exp_level_header_is_possible(note) && exp_level_body_is_possible(note)))
        return note;
    note_damage(notes);
    return NULL;
}

static struct exp_process *process_of(const struct experiment *experiment,
                                      const struct exp_level_header *note)
{
    size_t index = string_set_find(&experiment->lineages, exp_level_lineage(note));
    return index < experiment->process_count ? experiment->processes[index] : NULL;
}

static bool is_in_order(const struct exp_level_notes *notes, const struct exp_level_header *note,
                        const struct exp_process *process)
{
    return note->number > notes->number && note->time >= notes->time &&
           (!process || note->work >= id_map_get(&notes->work, process->index));
}

static const struct exp_level_note *present(struct exp_level_notes *notes,
                                            const struct exp_level_header *note,
                                            struct exp_process *process)
{
    size_t count = 0;
    notes->places = mem_resize(notes->places, note->place_count + 1, sizeof *notes->places);
    for (size_t i = 0; i < note->place_count; i++) {
        const struct exp_level_place *place = &exp_level_places(note)[i];
        if (note->number - place->lag > notes->known_number)
            notes->places[count++] = (struct exp_stats_place){.stack = place->stack,
                                                              .time = place->time,
                                                              .live_blocks = place->live_blocks,
                                                              .live_bytes = place->live_bytes,
                                                              .allocations = place->allocations,
                                                              .bytes = place->bytes,
                                                              .frees = place->frees};
    }
    if (note->work)
        id_map_put(&notes->work, process->index, note->work);
    notes->note = (struct exp_level_note){process,    note->time,    note->work, note->level,
                                          note->peak, notes->places, count};
    return &notes->note;
}

static void move_past(struct exp_level_notes *notes, const struct exp_level_header *note)
{
    notes->offset += exp_level_size(note);
    notes->used += exp_level_size(note);
}

const struct exp_level_note *exp_level_notes_next(struct exp_level_notes *notes)
{
    const struct experiment *experiment = notes->experiment;
    while (!notes->damaged) {
        const struct exp_level_header *note = peek_note(notes);
        if (!note) {
            if (notes->damaged || !open_latest_file(notes))
                break;
            continue;
        }
        if (note->number <= notes->known_number) {
            move_past(notes, note);
            continue;
        }
        struct exp_process *process = process_of(experiment, note);
        if (!is_in_order(notes, note, process)) {
            note_damage(notes);
            break;
        }
        /* The next refresh may bring its process. */
        if (!process && experiment->running && note->time >= experiment->refresh_time)
            break;
        move_past(notes, note);
        notes->number = note->number;
        notes->time = note->time;
        if (process)
            return present(notes, note, process);
    }
    return NULL;
}
