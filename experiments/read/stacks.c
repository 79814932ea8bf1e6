#include "experiments/read/stacks.h"

#include "experiments/base/dense_map.h"
#include "experiments/format/layout.h"
#include "experiments/read/packet_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A uid packet has the header of a frame packet, with flags in place of the header's size. */
#define UID_HEADER_SIZE sizeof(struct exp_frame_packet)
#define CUT_LINK UINT64_MAX

struct stored_fragment {
    uint64_t link;
    size_t first_frame;
    uint32_t count;
    uint32_t depth; /* from here outward; 0 until it is measured */
};

struct exp_stacks {
    struct exp_process *process;
    uint64_t file_offset;
    bool may_grow;
    uint64_t *frames;
    size_t frame_count;
    struct stored_fragment *fragments;
    size_t fragment_count;
    /* Both give 1 + a fragment's index. Packets name the first kind of id, links the second. */
    struct dense_map by_stack_id, by_link;
};

/* Returns 1 + its index. */
static uint64_t add_fragment(struct exp_stacks *stacks, uint64_t link_id, const uint8_t *payload,
                             size_t size, bool linked)
{
    uint64_t known = link_id ? dense_map_get(&stacks->by_link, link_id) : 0;
    if (known)
        return known;
    struct stored_fragment *fragment = MEM_APPEND(stacks->fragments, stacks->fragment_count);
    fragment->first_frame = stacks->frame_count;
    fragment->count = (uint32_t)(size / sizeof(uint64_t));
    if (fragment->count == 0) {
        fragment->link = link_id; /* it only names a stack that stands elsewhere */
        return stacks->fragment_count;
    }
    if (linked)
        memcpy(&fragment->link, payload + --fragment->count * sizeof(uint64_t), sizeof(uint64_t));
    for (size_t i = 0; i < fragment->count; i++)
        memcpy(MEM_APPEND(stacks->frames, stacks->frame_count), payload + i * sizeof(uint64_t),
               sizeof(uint64_t));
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
    free(stacks->frames);
    free(stacks->fragments);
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
    uint64_t *path = NULL;
    size_t length = 0;
    while (found && !stacks->fragments[found - 1].depth) {
        *MEM_APPEND(path, length) = found;
        stacks->fragments[found - 1].depth = EXP_MAX_STACK_DEPTH; /* so that a circle is too deep */
        uint64_t link = stacks->fragments[found - 1].link;
        found = link ? look_up(stacks, &stacks->by_link, link) : 0;
    }
    uint32_t depth = found ? stacks->fragments[found - 1].depth : 0;
    while (length > 0) {
        struct stored_fragment *fragment = &stacks->fragments[path[--length] - 1];
        uint32_t own = MAX(fragment->count, 1);
        if (depth + own > EXP_MAX_STACK_DEPTH) {
            exp_note_damage(stacks->process->experiment,
                            "%s/" EXP_FRAME_FILE ": a stack is deeper than %d frames, and was cut",
                            stacks->process->directory, EXP_MAX_STACK_DEPTH);
            fragment->link = CUT_LINK;
            depth = 0;
        }
        fragment->depth = depth += own;
    }
    free(path);
}

static bool find(struct exp_stacks *stacks, const struct dense_map *ids, uint64_t id,
                 struct exp_fragment *fragment)
{
    uint64_t found = look_up(stacks, ids, id);
    if (!found)
        return false;
    measure(stacks, found);
    const struct stored_fragment *stored = &stacks->fragments[found - 1];
    *fragment = (struct exp_fragment){
        .frames = stored->count ? stacks->frames + stored->first_frame : NULL,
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
