/* Inside the replay: what had happened at an address before it was freed without a live block. The
 * replay forgets freed blocks, so this reads a process's packets a second time. */
#pragma once

#include "experiments/format/packet.h"
#include "experiments/read/experiment.h"

/* A packet whose time is 0 stands for none. */
struct address_story {
    uint64_t address;
    Heap_packet allocation, release; /* the last of each */
    bool is_inside;                  /* that allocation is live, and starts before the address */
};

typedef void story_handler(void *context, const struct address_story *story,
                           const Heap_packet *free_packet);

/* `addresses` is a set. Only malloc memory counts. */
void address_stories_read(struct exp_process *process, const struct id_map *addresses,
                          uint64_t last_time, story_handler *handle, void *context);
