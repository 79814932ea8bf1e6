#include "experiments/read/stacks.h"

#include "experiments/base/dense_map.h"
#include "experiments/base/varint.h"
#include "experiments/format/layout.h"
#include "experiments/read/packet_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A uid packet has the header of a frame packet, with flags in place of the header's size. */
#define UID_HEADER_SIZE sizeof(struct exp_frame_packet)
#define CUT_LINK UINT64_MAX

enum { START_BITS = 36 };

struct stored_fragment {
    uint64_t link;
    uint64_t start : START_BITS; /* in `codes` */
    uint64_t count : 13;         /* a packet holds no more */
    uint64_t depth : 15;         /* from here outward; 0 until it is measured */
};
_Static_assert(EXP_MAX_STACK_DEPTH >> 15 == 0, "a depth fits");

struct exp_stacks {
    struct exp_process *process;
    uint64_t file_offset;
    bool may_grow;
    /* Millions of frames have some thousand addresses, so each frame is the varint of an index. */
    uint8_t *codes;
    size_t code_size, code_room;
    uint64_t *addresses;
    size_t address_count;
    struct id_map address_numbers; /* 1 + the index */
    uint64_t *frames;              /* of the fragment that was found last */
    size_t frame_room;
    struct stored_fragment *fragments;
    size_t fragment_count;
    uint64_t *path; /* for measure */
    size_t path_room;
    /* Both give 1 + a fragment's index. Packets name the first kind of id, links the second. */
    struct dense_map by_stack_id, by_link;
};

static void add_frames(struct exp_stacks *stacks, const uint8_t *payload, size_t count)
{
    if (stacks->code_size + count * LONGEST_VARINT > stacks->code_room) {
        stacks->code_room = 2 * (stacks->code_size + count * LONGEST_VARINT);
        if (stacks->code_room >> START_BITS)
            mem_exhausted();
        stacks->codes = mem_resize(stacks->codes, stacks->code_room, 1);
    }
    while (stacks->frame_room < count)
        (void)MEM_APPEND(stacks->frames, stacks->frame_room);
    for (size_t i = 0; i < count; i++) {
        uint64_t address;
        memcpy(&address, payload + i * sizeof address, sizeof address);
        uint64_t number = id_map_get(&stacks->address_numbers, address);
        if (!number) {
            *MEM_APPEND(stacks->addresses, stacks->address_count) = address;
            id_map_put(&stacks->address_numbers, address, number = stacks->address_count);
        }
        stacks->code_size =
            (size_t)(varint_put(stacks->codes + stacks->code_size, number - 1) - stacks->codes);
    }
}

/* Returns 1 + its index. */
static uint64_t add_fragment(struct exp_stacks *stacks, uint64_t link_id, const uint8_t *payload,
                             size_t size, bool linked)
{
    uint64_t known = link_id ? dense_map_get(&stacks->by_link, link_id) : 0;
    if (known)
        return known;
    struct stored_fragment *fragment = MEM_APPEND(stacks->fragments, stacks->fragment_count);
    fragment->start = stacks->code_size;
    fragment->count = (uint32_t)(size / sizeof(uint64_t));
    if (fragment->count == 0) {
        fragment->link = link_id; /* it only names a stack that stands elsewhere */
        return stacks->fragment_count;
    }
    if (linked)
        memcpy(&fragment->link, payload + --fragment->count * sizeof(uint64_t), sizeof(uint64_t));
    add_frames(stacks, payload, fragment->count);
    if (link_id)
        dense_map_put(&stacks->by_link, link_id, stacks->fragment_count);
    return stacks->fragment_count;
}

static bool add_frame_packet(struct exp_stacks *stacks, const struct exp_frame_packet *header,
                             const struct exp_raw_packet *packet)
{
    if (header->header_size < sizeof *header)
        return false;
    uint64_t fragment = 0;
    struct exp_frame_info info;
    for (size_t at = header->header_size; !fragment && at + sizeof info <= packet->size;
         at += info.size) {
        memcpy(&info, packet->bytes + at, sizeof info);
        if (info.size < sizeof info || info.size > packet->size - at)
            return false;
        if ((info.kind & ~EXP_INFO_LINKED) == EXP_INFO_NATIVE)
            fragment = add_fragment(stacks, info.id, packet->bytes + at + sizeof info,
                                    info.size - sizeof info, info.kind & EXP_INFO_LINKED);
    }
    dense_map_put(&stacks->by_stack_id, header->id,
                  fragment ? fragment : add_fragment(stacks, 0, NULL, 0, false));
    return true;
}

static bool add_packet(struct exp_stacks *stacks, const struct exp_raw_packet *packet)
{
    if (packet->type != EXP_PACKET_FRAME && packet->type != EXP_PACKET_UID)
        return true;
    struct exp_frame_packet header;
    if (packet->size < sizeof header)
        return false;
    memcpy(&header, packet->bytes, sizeof header);
    if (packet->type == EXP_PACKET_FRAME)
        return add_frame_packet(stacks, &header, packet);
    add_fragment(stacks, header.id, packet->bytes + UID_HEADER_SIZE, packet->size - UID_HEADER_SIZE,
                 header.header_size & EXP_INFO_LINKED);
    return true;
}

static void read_on(struct exp_stacks *stacks)
{
    struct exp_process *process = stacks->process;
    struct exp_packet_file file;
    exp_packet_file_open(&file, process, EXP_FRAME_FILE);
    file.offset = stacks->file_offset;
    file.ends_at_zero = process->has_control;
    for (struct exp_raw_packet packet; exp_packet_file_next(&file, &packet);)
        if (!add_packet(stacks, &packet))
            exp_note_damage(process->experiment,
                            "%s/" EXP_FRAME_FILE ": a damaged stack at byte %" PRIu64,
                            process->directory, packet.offset);
    stacks->file_offset = file.offset;
    stacks->may_grow = process->running;
    exp_packet_file_close(&file);
}

struct exp_stacks *exp_stacks_load(struct exp_process *process)
{
    struct exp_stacks *stacks = mem_zeroed(1, sizeof *stacks);
    stacks->process = process;
    read_on(stacks);
    return stacks;
}

void exp_stacks_destroy(struct exp_stacks *stacks)
{
    if (!stacks)
        return;
    dense_map_clear(&stacks->by_stack_id);
    dense_map_clear(&stacks->by_link);
    id_map_clear(&stacks->address_numbers);
    free(stacks->addresses);
    free(stacks->codes);
    free(stacks->frames);
    free(stacks->fragments);
    free(stacks->path);
    free(stacks);
}

static uint64_t look_up(struct exp_stacks *stacks, const struct dense_map *ids, uint64_t id)
{
    if (!dense_map_get(ids, id) && stacks->may_grow)
        read_on(stacks);
    return dense_map_get(ids, id);
}

/* Walks out to a fragment that is measured, then measures those on the way back. */
static void measure(struct exp_stacks *stacks, uint64_t found)
{
    size_t length = 0;
    while (found && !stacks->fragments[found - 1].depth) {
        if (length == stacks->path_room)
            (void)MEM_APPEND(stacks->path, stacks->path_room);
        stacks->path[length++] = found;
        stacks->fragments[found - 1].depth = EXP_MAX_STACK_DEPTH; /* so that a circle is too deep */
        uint64_t link = stacks->fragments[found - 1].link;
        found = link ? look_up(stacks, &stacks->by_link, link) : 0;
    }
    uint32_t depth = found ? stacks->fragments[found - 1].depth : 0;
    while (length > 0) {
        struct stored_fragment *fragment = &stacks->fragments[stacks->path[--length] - 1];
        uint32_t own = MAX((uint32_t)fragment->count, 1);
        if (depth + own > EXP_MAX_STACK_DEPTH) {
            exp_note_damage(stacks->process->experiment,
                            "%s/" EXP_FRAME_FILE ": a stack is deeper than %d frames, and was cut",
                            stacks->process->directory, EXP_MAX_STACK_DEPTH);
            fragment->link = CUT_LINK;
            depth = 0;
        }
        fragment->depth = depth += own;
    }
}

static bool find(struct exp_stacks *stacks, const struct dense_map *ids, uint64_t id,
                 struct exp_fragment *fragment)
{
    uint64_t found = look_up(stacks, ids, id);
    if (!found)
        return false;
    measure(stacks, found);
    const struct stored_fragment *stored = &stacks->fragments[found - 1];
    for (size_t i = 0, at = stored->start; i < stored->count; i++)
        stacks->frames[i] = stacks->addresses[varint_get(stacks->codes, &at)];
    *fragment = (struct exp_fragment){
        .frames = stacks->frames,
        .count = stored->count,
        .number = (uint32_t)(found - 1),
        .link = stored->link,
    };
    return true;
}

bool exp_stacks_innermost(struct exp_stacks *stacks, uint64_t id, struct exp_fragment *fragment)
{
    return find(stacks, &stacks->by_stack_id, id, fragment);
}

bool exp_stacks_outer(struct exp_stacks *stacks, uint64_t link, struct exp_fragment *fragment)
{
    return link != CUT_LINK && find(stacks, &stacks->by_link, link, fragment);
}

size_t exp_stacks_frames(struct exp_stacks *stacks, uint64_t id, uint64_t *frames, size_t capacity)
{
    size_t count = 0;
    struct exp_fragment fragment;
    bool found = exp_stacks_innermost(stacks, id, &fragment);
    while (found && count < capacity) {
        for (size_t i = 0; i < fragment.count && count < capacity; i++)
            frames[count++] = fragment.frames[i];
        found = fragment.link && exp_stacks_outer(stacks, fragment.link, &fragment);
    }
    return count;
}
