#include "libcollector/core/stretches.h"

#include "experiments/write/mapping.h"
#include "experiments/write/syscall.h"
#include "libcollector/core/memory.h"
#include "libcollector/core/process.h"

#include <sys/mman.h>

/* `start` is set last and cleared first, so that a child forked at any moment unmaps only what is
 * ours. */
struct stretch {
    char *start; /* NULL while the record is vacant */
    size_t size;
    uint64_t offset;
    size_t users;
    struct stretch *next;
};

/* The newest counts as a user of itself. */
static struct stretch *stretches, *newest;

static struct stretch *vacant_record(void)
{
    struct stretch *stretch = stretches;
    while (stretch && stretch->start)
        stretch = stretch->next;
    if (!stretch && (stretch = memory_keep(sizeof *stretch))) {
        stretch->next = stretches;
        __atomic_store_n(&stretches, stretch, __ATOMIC_RELEASE);
    }
    return stretch;
}

static void unmap(struct stretch *stretch)
{
    char *start = __atomic_exchange_n(&stretch->start, NULL, __ATOMIC_SEQ_CST);
    if (start)
        EXP_SYSCALL(munmap, start, stretch->size);
}

static void drop_user(struct stretch *stretch)
{
    if (--stretch->users == 0)
        unmap(stretch);
}

static int map_newest(size_t size)
{
    struct stretch *stretch = vacant_record();
    void *start = NULL;
    int error = stretch ? exp_file_show_end(&process.writer.heap, &start, size) : ENOMEM;
    if (error)
        return error;
    /* Reading ahead would bring in the pages that quiet threads never use. */
    EXP_SYSCALL(madvise, start, size, MADV_RANDOM);
    stretch->size = size;
    stretch->offset = process.writer.heap.reserved;
    stretch->users = 1;
    __atomic_store_n(&stretch->start, start, __ATOMIC_RELEASE);
    newest = stretch;
    return 0;
}

int stretch_join(struct stretch **stretch, void **place, size_t size, size_t wanted)
{
    uint64_t end = process.writer.heap.reserved;
    if (newest && end + size > newest->offset + newest->size) {
        drop_user(newest);
        newest = NULL;
    }
    int error = newest || map_newest(wanted) == 0 ? 0 : map_newest(size);
    if (error)
        return error;
    newest->users++;
    *stretch = newest;
    *place = newest->start + (end - newest->offset);
    return 0;
}

void stretch_leave(struct stretch *stretch, void *place, size_t size)
{
    EXP_SYSCALL(madvise, place, size, MADV_DONTNEED);
    drop_user(stretch);
}

void stretch_leave_to_hook(struct stretch *stretch)
{
    if (stretch->start)
        exp_map_private(stretch->start, stretch->size);
    stretch->start = NULL;
}

void stretches_disown(void)
{
    for (struct stretch *stretch = stretches; stretch; stretch = stretch->next)
        if (stretch->start)
            exp_map_private(stretch->start, stretch->size);
}

void stretches_detach(void)
{
    for (struct stretch *stretch = stretches; stretch; stretch = stretch->next)
        unmap(stretch);
    newest = NULL;
}
