#include "libcollector/core/names.h"

#include "experiments/write/log.h"
#include "libcollector/core/events.h"
#include "libcollector/core/memory.h"
#include "libcollector/core/process.h"

#include <string.h>

enum { BUCKET_COUNT = 4096, LONGEST_TEXT = 2048 };

/* Its address, above EXP_NAMED_FRAME_BASE, is the frame. */
struct name {
    struct name *next;
    uint32_t hash;
    uint32_t published_generation;
    struct exp_named_frame frame;
    char texts[];
};

static struct name *buckets[BUCKET_COUNT];

static uint32_t hash_text(uint32_t hash, const char *text)
{
    for (size_t i = 0; i < LONGEST_TEXT && text[i]; i++)
        hash = (hash ^ (unsigned char)text[i]) * 16777619U;
    return hash;
}

static bool is_same(const struct exp_named_frame *a, const struct exp_named_frame *b)
{
    return a->line == b->line && strncmp(a->name, b->name, LONGEST_TEXT) == 0 &&
           strncmp(a->role, b->role, LONGEST_TEXT) == 0 &&
           strncmp(a->file, b->file, LONGEST_TEXT) == 0;
}

static struct name *find(const struct exp_named_frame *frame, uint32_t hash)
{
    struct name *name = __atomic_load_n(&buckets[hash % BUCKET_COUNT], __ATOMIC_ACQUIRE);
    while (name && (name->hash != hash || !is_same(&name->frame, frame)))
        name = name->next;
    return name;
}

static const char *copy_text(char **room, const char *text)
{
    size_t length = strnlen(text, LONGEST_TEXT);
    const char *copy = memcpy(*room, text, length);
    *room += length + 1;
    return copy;
}

static struct name *add(const struct exp_named_frame *frame, uint32_t hash)
{
    struct name *name =
        memory_keep(sizeof *name + strnlen(frame->name, LONGEST_TEXT) +
                    strnlen(frame->role, LONGEST_TEXT) + strnlen(frame->file, LONGEST_TEXT) + 3);
    if (!name)
        return NULL;
    char *room = name->texts;
    name->frame.name = copy_text(&room, frame->name);
    name->frame.role = copy_text(&room, frame->role);
    name->frame.file = copy_text(&room, frame->file);
    name->frame.line = frame->line;
    name->hash = hash;
    name->next = buckets[hash % BUCKET_COUNT];
    __atomic_store_n(&buckets[hash % BUCKET_COUNT], name, __ATOMIC_RELEASE);
    return name;
}

uint64_t names_intern(const char *text, const char *role, const char *file, uint32_t line)
{
    struct exp_named_frame frame = {text, role, file ? file : "", line};
    uint32_t hash = hash_text(hash_text(2166136261U ^ line, frame.name), frame.file);
    struct name *name = find(&frame, hash);
    if (!name) {
        uint64_t mask = process_lock();
        if (!(name = find(&frame, hash)))
            name = add(&frame, hash);
        process_unlock(mask);
    }
    return name ? EXP_NAMED_FRAME_BASE + (uintptr_t)name : 0;
}

static struct name *name_of(uint64_t frame)
{
    bool is_named = frame > EXP_NAMED_FRAME_BASE && frame < 2 * EXP_NAMED_FRAME_BASE;
    return is_named ? (struct name *)(frame - EXP_NAMED_FRAME_BASE) : NULL;
}

static struct exp_named_frame frame_of(const struct name *name)
{
    struct exp_named_frame frame = name->frame;
    frame.file = *frame.file ? frame.file : NULL;
    return frame;
}

int names_describe(uint64_t frame, const char **text, const char **file, uint32_t *line)
{
    const struct name *name = name_of(frame);
    if (!name)
        return 0;
    *text = name->frame.name;
    *file = frame_of(name).file;
    *line = name->frame.line;
    return 1;
}

void names_publish(uint64_t address)
{
    struct name *name = name_of(address);
    if (!name || name->published_generation == process.generation)
        return;
    name->published_generation = process.generation;
    struct exp_text text = events_text();
    struct exp_named_frame frame = frame_of(name);
    exp_map_named_frame(&text, address, &frame);
    events_write_map(&text);
}
