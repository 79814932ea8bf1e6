#include "analyzer/profile/blocks.h"

#include <stdlib.h>
#include <sys/param.h>

enum { MOST_ENDED_BLOCKS = 250000 };

struct process_blocks {
    struct aged_block *items;
    size_t count, capacity;
    struct id_map positions; /* address -> 1 + its position in `items` */
    bool ended;
};

void lives_add(struct lives *sum, struct lives more)
{
    sum->count += more.count;
    sum->sum += more.sum;
    sum->longest = MAX(sum->longest, more.longest);
}

void site_lives_add(struct site_lives *lives, uint32_t site, struct lives more)
{
    while (lives->count <= site)
        (void)MEM_APPEND(lives->items, lives->count);
    lives_add(&lives->items[site], more);
}

static void insert(struct process_blocks *own, struct aged_block block)
{
    if (own->count == own->capacity) {
        own->capacity = 2 * own->capacity + 1;
        own->items = mem_resize(own->items, own->capacity, sizeof *own->items);
    }
    own->items[own->count++] = block;
    id_map_put(&own->positions, block.address, own->count);
}

/* Only a mapping can be released from the middle. */
static size_t find_around(const struct process_blocks *own, uint64_t address)
{
    size_t i = 0;
    while (i < own->count && address - own->items[i].address >= own->items[i].size)
        i++;
    return i;
}

static void release(struct process_blocks *own, struct site_lives *lives,
                    const struct model_event *event)
{
    size_t position = id_map_remove(&own->positions, event->address) - 1;
    if (position == SIZE_MAX && event->is_mapping)
        position = find_around(own, event->address);
    if (position >= own->count)
        return;
    struct aged_block block = own->items[position], tail = block;
    if (block.address < event->address) {
        own->items[position].size = event->address - block.address;
    } else if (position < --own->count) {
        own->items[position] = own->items[own->count];
        id_map_put(&own->positions, own->items[position].address, position + 1);
    }
    tail.address = event->address + event->size;
    tail.size = block.address + block.size - tail.address;
    if (event->is_mapping && tail.size && tail.size < block.size)
        insert(own, tail);

    uint64_t life = event->time - MIN(event->time, block.time);
    double count = -(double)event->amount.blocks / ONE_BLOCK;
    if (count > 0 && event->change != CHANGE_DROPPED)
        site_lives_add(lives, block.site, (struct lives){count, count * (double)life, life});
}

static struct process_blocks *blocks_of(struct block_register *blocks, uint32_t process)
{
    while (blocks->process_count <= process)
        (void)MEM_APPEND(blocks->processes, blocks->process_count);
    return &blocks->processes[process];
}

void block_register_add(struct block_register *blocks, const struct aged_block *block)
{
    insert(blocks_of(blocks, block->process), *block);
}

void block_register_end(struct block_register *blocks, uint32_t process)
{
    struct process_blocks *own = blocks_of(blocks, process);
    own->ended = true;
    id_map_clear(&own->positions);
    own->items = mem_resize(own->items, own->capacity = own->count + 1, sizeof *own->items);
    while (blocks->ended_blocks > MOST_ENDED_BLOCKS) {
        struct process_blocks *old = &blocks->processes[blocks->ended[blocks->forgotten_count++]];
        blocks->ended_blocks -= old->count;
        free(old->items);
        *old = (struct process_blocks){.ended = true};
    }
    *MEM_APPEND(blocks->ended, blocks->ended_count) = process;
    blocks->ended_blocks += own->count;
}

void block_register_note(struct block_register *blocks, struct site_lives *lives,
                         const struct model_event *event)
{
    struct process_blocks *own = blocks_of(blocks, event->process);
    if (event->change == CHANGE_ALLOCATED)
        insert(own, (struct aged_block){event->address, event->size, event->time, event->site,
                                        event->process});
    else if (event->change != CHANGE_LEAKED)
        release(own, lives, event);
}

void block_register_each(const struct block_register *blocks, bool running, block_visitor *visit,
                         void *context)
{
    for (size_t i = 0; i < blocks->process_count; i++) {
        const struct process_blocks *own = &blocks->processes[i];
        for (size_t j = 0; own->ended != running && j < own->count; j++)
            visit(context, &own->items[j]);
    }
}

void block_register_deinit(struct block_register *blocks)
{
    for (size_t i = 0; i < blocks->process_count; i++) {
        free(blocks->processes[i].items);
        id_map_clear(&blocks->processes[i].positions);
    }
    free(blocks->processes);
    free(blocks->ended);
}
