#include "libcollector/core/shared_mappings.h"

#include "experiments/write/mapping.h"
#include "experiments/write/syscall.h"
#include "libcollector/core/memory.h"
#include "libcollector/core/process.h"

#include <sys/mman.h>

/* `start` is set last and cleared first, so that a child forked at any moment unmaps only what is
 * ours. */
struct shared_mapping {
    char *start; /* NULL while the record is vacant */
    size_t size;
    uint64_t offset;
    size_t users;
    struct shared_mapping *next;
};

/* The newest counts as a user of itself. */
static struct shared_mapping *mappings, *newest;

static struct shared_mapping *vacant_record(void)
{
    struct shared_mapping *mapping = mappings;
    while (mapping && mapping->start)
        mapping = mapping->next;
    if (!mapping && (mapping = memory_keep(sizeof *mapping))) {
        mapping->next = mappings;
        __atomic_store_n(&mappings, mapping, __ATOMIC_RELEASE);
    }
    return mapping;
}

static void unmap(struct shared_mapping *mapping)
{
    char *start = __atomic_exchange_n(&mapping->start, NULL, __ATOMIC_SEQ_CST);
    if (start)
        EXP_SYSCALL(munmap, start, mapping->size);
}

static void drop_user(struct shared_mapping *mapping)
{
    if (--mapping->users == 0)
        unmap(mapping);
}

static int map_newest(size_t size)
{
    struct shared_mapping *mapping = vacant_record();
    void *start = NULL;
    int error = mapping ? exp_file_show_end(&process.writer.heap, &start, size) : ENOMEM;
    if (error)
        return error;
    /* Reading ahead would bring in the pages that quiet threads never use. */
    EXP_SYSCALL(madvise, start, size, MADV_RANDOM);
    mapping->size = size;
    mapping->offset = process.writer.heap.reserved;
    mapping->users = 1;
    __atomic_store_n(&mapping->start, start, __ATOMIC_RELEASE);
    newest = mapping;
    return 0;
}

int shared_mapping_join(struct shared_mapping **mapping, void **place, size_t size, size_t wanted)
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
    *mapping = newest;
    *place = newest->start + (end - newest->offset);
    return 0;
}

void shared_mapping_leave(struct shared_mapping *mapping, void *place, size_t size)
{
    EXP_SYSCALL(madvise, place, size, MADV_DONTNEED);
    drop_user(mapping);
}

void shared_mapping_leave_to_hook(struct shared_mapping *mapping)
{
    if (mapping->start)
        exp_map_private(mapping->start, mapping->size);
    mapping->start = NULL;
}

void shared_mappings_disown(void)
{
    for (struct shared_mapping *mapping = mappings; mapping; mapping = mapping->next)
        if (mapping->start)
            exp_map_private(mapping->start, mapping->size);
}

void shared_mappings_detach(void)
{
    for (struct shared_mapping *mapping = mappings; mapping; mapping = mapping->next)
        unmap(mapping);
    newest = NULL;
}
