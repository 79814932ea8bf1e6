#include "analyzer/mtrace/erlang_frames.h"

#include "analyzer/mtrace/records.h"
#include "experiments/base/id_map.h"

#include <stdlib.h>

enum { PACKED_INDEX_SHIFT = 7, PACKED_ALLOCATOR_MASK = 15 };

struct block_type {
    char *name; /* NULL if the header does not list it */
    uint16_t allocator;
};

struct allocator {
    char *name;
    bool has_frame, has_provider_frame;
};

struct erlang_frames {
    struct recorder *recorder;
    uint16_t segment_id;
    bool packed;
    size_t unlisted_types;
    struct id_map carrier_stacks;              /* by provider and user */
    uint64_t block_stacks[MTRACE_INDEX_COUNT]; /* by the type on the wire; 0 until it is met */
    struct block_type types[MTRACE_INDEX_COUNT];
    struct allocator allocators[MTRACE_INDEX_COUNT];
};

struct erlang_frames *erlang_frames_create(struct recorder *recorder, uint16_t segment_id)
{
    struct erlang_frames *frames = mem_zeroed(1, sizeof *frames);
    frames->recorder = recorder;
    frames->segment_id = segment_id;
    return frames;
}

void erlang_frames_destroy(struct erlang_frames *frames)
{
    for (size_t i = 0; i < MTRACE_INDEX_COUNT; i++) {
        free(frames->types[i].name);
        free(frames->allocators[i].name);
    }
    id_map_clear(&frames->carrier_stacks);
    free(frames);
}

void erlang_frames_add_row(struct erlang_frames *frames, const struct mtrace_row *row)
{
    char **name;
    if (row->tag == MTRACE_ROW_ALLOCATOR) {
        name = &frames->allocators[row->index].name;
    } else if (row->tag == MTRACE_ROW_TYPE) {
        name = &frames->types[row->index].name;
        frames->types[row->index].allocator = row->allocator;
    } else {
        return;
    }
    free(*name);
    *name = mem_substring((const char *)row->name.data, row->name.length);
}

bool erlang_frames_learn_packing(struct erlang_frames *frames, uint16_t type)
{
    const struct block_type *unpacked = &frames->types[type >> PACKED_INDEX_SHIFT];
    if (frames->types[type].name)
        return !unpacked->name || unpacked->allocator != (type & PACKED_ALLOCATOR_MASK);
    frames->packed = unpacked->name != NULL;
    return frames->packed;
}

static uint64_t write_frame(struct erlang_frames *frames, enum mtrace_frame_class class,
                            uint16_t number, const char *name)
{
    static const char *const roles[] = {[MTRACE_TYPE_FRAME] = "block_type",
                                        [MTRACE_ALLOCATOR_FRAME] = "allocator",
                                        [MTRACE_PROVIDER_FRAME] = "provider"};
    const char *prefix = class == MTRACE_PROVIDER_FRAME ? "from " : "";
    char *full_name = name && *name
                          ? mem_format("%s%s", prefix, name)
                          : mem_format("%s%s %u", prefix,
                                       class == MTRACE_TYPE_FRAME ? "type" : "allocator", number);
    uint64_t address = mtrace_frame_address(class, number);
    recorder_frame(frames->recorder, address,
                   &(struct exp_named_frame){.name = full_name, .role = roles[class]});
    free(full_name);
    return address;
}

static uint64_t allocator_frame(struct erlang_frames *frames, enum mtrace_frame_class class,
                                uint16_t index)
{
    struct allocator *allocator = &frames->allocators[index];
    bool *written =
        class == MTRACE_PROVIDER_FRAME ? &allocator->has_provider_frame : &allocator->has_frame;
    if (*written)
        return mtrace_frame_address(class, index);
    *written = true;
    bool is_segments = !allocator->name && index == frames->segment_id;
    return write_frame(frames, class, index, is_segments ? "segments" : allocator->name);
}

static uint64_t write_block_stack(struct erlang_frames *frames, uint16_t wire_type)
{
    const struct block_type *type =
        &frames->types[frames->packed ? wire_type >> PACKED_INDEX_SHIFT : wire_type];
    uint64_t stack[MTRACE_STACK_DEPTH] = {
        write_frame(frames, MTRACE_TYPE_FRAME, wire_type, type->name)};
    if (type->name)
        stack[1] = allocator_frame(frames, MTRACE_ALLOCATOR_FRAME, type->allocator);
    else if (wire_type) /* 0 stands in where version 1 names no type */
        frames->unlisted_types++;
    return recorder_stack(frames->recorder, stack, type->name ? 2 : 1);
}

static uint64_t carrier_stack(struct erlang_frames *frames, uint16_t provider, uint16_t user)
{
    uint64_t key = (uint64_t)provider << 16 | user;
    uint64_t id = id_map_get(&frames->carrier_stacks, key);
    if (!id) {
        uint64_t stack[MTRACE_STACK_DEPTH];
        stack[0] = allocator_frame(frames, MTRACE_ALLOCATOR_FRAME, user);
        stack[1] = allocator_frame(frames, MTRACE_PROVIDER_FRAME, provider);
        id = recorder_stack(frames->recorder, stack, MTRACE_STACK_DEPTH);
        id_map_put(&frames->carrier_stacks, key, id);
    }
    return id;
}

uint64_t erlang_frames_stack(struct erlang_frames *frames, const struct mtrace_entry *entry)
{
    if (mtrace_is_carrier(entry->tag))
        return carrier_stack(frames, entry->field[MTRACE_PROVIDER], entry->field[MTRACE_USER]);
    if (!mtrace_is_block(entry->tag))
        return EXP_STACK_NONE;
    uint64_t *id = &frames->block_stacks[entry->field[MTRACE_TYPE]];
    if (!*id)
        *id = write_block_stack(frames, entry->field[MTRACE_TYPE]);
    return *id;
}

size_t erlang_frames_unlisted_types(const struct erlang_frames *frames)
{
    return frames->unlisted_types;
}
