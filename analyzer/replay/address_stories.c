#include "analyzer/replay/address_stories.h"

#include "analyzer/replay/gaps.h"
#include "experiments/read/cursor.h"

#include <stdlib.h>

struct watched {
    struct address_story story;
    bool is_live;
    Heap_packet container; /* the live block that it lies inside */
};

struct reader {
    struct watched *watched; /* by address */
    size_t count;
    struct id_map containers; /* their addresses */
    bool first_free_counts;   /* of an unknown block: it may be inherited */
    story_handler *handle;
    void *context;
};

static int compare_watched(const void *left, const void *right)
{
    uint64_t a = ((const struct watched *)left)->story.address;
    uint64_t b = ((const struct watched *)right)->story.address;
    return (a > b) - (a < b);
}

/* The first at or after the address. */
static struct watched *watched_from(const struct reader *reader, uint64_t address)
{
    struct watched *first = reader->watched;
    for (size_t left = reader->count; left;) {
        size_t half = left / 2;
        bool is_before = first[half].story.address < address;
        first += is_before ? half + 1 : 0;
        left = is_before ? left - half - 1 : half;
    }
    return first;
}

static void note_allocation(struct reader *reader, const Heap_packet *packet)
{
    const struct watched *end = reader->watched + reader->count;
    for (struct watched *next = watched_from(reader, packet->address); next < end; next++) {
        uint64_t offset = next->story.address - packet->address;
        if (offset == 0) {
            *next = (struct watched){{packet->address, .allocation = *packet}, .is_live = true};
        } else if (offset < packet->size) {
            next->container = *packet;
            id_map_put(&reader->containers, packet->address, true);
        } else {
            break;
        }
    }
}

static void note_release(struct reader *reader, uint64_t address, const Heap_packet *packet)
{
    struct watched *own = watched_from(reader, address), *end = reader->watched + reader->count;
    bool is_watched = own < end && own->story.address == address;
    if (id_map_remove(&reader->containers, address))
        for (struct watched *next = own + is_watched;
             next < end && next->container.address == address; next++)
            next->container = (Heap_packet){0};
    if (!is_watched)
        return;
    if (own->container.time && !own->is_live) {
        reader->handle(reader->context,
                       &(struct address_story){address, own->container, .is_inside = true}, packet);
        return;
    }
    if (!own->is_live)
        reader->handle(reader->context, &own->story, packet);
    if (own->is_live || (!own->story.release.time && reader->first_free_counts))
        own->story.release = *packet;
    own->is_live = false;
}

static void note_packet(struct reader *reader, const Heap_packet *packet)
{
    if (exp_flags_kind(packet->flags) != EXP_KIND_MALLOC || (packet->flags & EXP_FLAG_FAILED) ||
        !packet->address)
        return;
    if (packet->type == EXP_HEAP_FREE)
        note_release(reader, packet->address, packet);
    if (packet->type == EXP_HEAP_REALLOC && packet->old_address)
        note_release(reader, packet->old_address, packet);
    if (packet->type == EXP_HEAP_ALLOC || packet->type == EXP_HEAP_REALLOC)
        note_allocation(reader, packet);
}

void address_stories_read(struct exp_process *process, const struct id_map *addresses,
                          uint64_t last_time, story_handler *handle, void *context)
{
    struct reader reader = {
        .first_free_counts = process_was_forked(process), .handle = handle, .context = context};
    for (size_t i = 0; i < addresses->capacity; i++)
        if (addresses->slots[i].value)
            MEM_APPEND(reader.watched, reader.count)->story.address = addresses->slots[i].key;
    if (!reader.count)
        return;
    qsort(reader.watched, reader.count, sizeof *reader.watched, compare_watched);
    struct exp_cursor *cursor = exp_cursor_create(process->experiment, process);
    struct exp_error ignored; /* the replay has read the same */
    struct exp_batch batch;
    enum exp_step step;
    for (uint64_t time = 0;
         time <= last_time &&
         (step = exp_cursor_next(cursor, &batch, &ignored)) < EXP_STEP_CAUGHT_UP;)
        for (size_t i = 0; step == EXP_STEP_PACKETS && i < batch.count; i++)
            if ((time = batch.packets[i].time) <= last_time)
                note_packet(&reader, &batch.packets[i]);
    exp_cursor_destroy(cursor);
    id_map_clear(&reader.containers);
    free(reader.watched);
}
