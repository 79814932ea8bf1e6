#include "libcollector/entry/module_heap.h"

#include "libcollector/core/memory.h"
#include "libcollector/core/process.h"

#include <string.h>

enum { SMALLEST_CLASS = 4, CLASS_COUNT = 34, REGION_SIZE = 64 * 1024 };

struct region {
    struct region *next;
    size_t size;
};

struct size_header {
    _Alignas(16) unsigned size;
};

/* Blocks are powers of two, with a free list for each. */
struct Heap {
    struct region *regions;
    char *unused, *end;
    void *free_lists[CLASS_COUNT];
};

struct Heap *module_heap_create(void)
{
    return memory_map(sizeof(struct Heap));
}

void module_heap_destroy(struct Heap *heap)
{
    if (!heap)
        return;
    for (struct region *region = heap->regions, *next; region; region = next) {
        next = region->next;
        memory_unmap(region, region->size);
    }
    memory_unmap(heap, sizeof *heap);
}

static unsigned class_of(size_t size)
{
    unsigned bits = SMALLEST_CLASS;
    while (((size_t)1 << bits) < size)
        bits++;
    return bits;
}

static void *carve(struct Heap *heap, size_t size)
{
    if (size > (size_t)(heap->end - heap->unused)) {
        size_t region_size = sizeof(struct region) + (size > REGION_SIZE ? size : REGION_SIZE);
        struct region *region = memory_map(region_size);
        if (!region)
            return NULL;
        *region = (struct region){heap->regions, region_size};
        heap->regions = region;
        heap->unused = (char *)(region + 1);
        heap->end = (char *)region + region_size;
    }
    heap->unused += size;
    return heap->unused - size;
}

static void *allocate(struct Heap *heap, size_t size)
{
    unsigned size_class = class_of(size);
    uint64_t mask = process_lock();
    void **reused = heap->free_lists[size_class];
    void *block = reused ? reused : carve(heap, (size_t)1 << size_class);
    if (reused)
        heap->free_lists[size_class] = *reused;
    process_unlock(mask);
    return reused ? memset(reused, 0, size) : block;
}

static void release(struct Heap *heap, void **block, size_t size)
{
    uint64_t mask = process_lock();
    *block = heap->free_lists[class_of(size)];
    heap->free_lists[class_of(size)] = block;
    process_unlock(mask);
}

void *module_heap_allocate(struct Heap *heap, unsigned size, int log)
{
    (void)log;
    return heap ? allocate(heap, size) : NULL;
}

void module_heap_release(struct Heap *heap, void *block, unsigned size)
{
    if (heap && block)
        release(heap, block, size);
}

void *module_heap_allocate_sized(struct Heap *heap, unsigned size)
{
    struct size_header *header = heap ? allocate(heap, sizeof *header + size) : NULL;
    if (!header)
        return NULL;
    header->size = size;
    return header + 1;
}

void *module_heap_resize(struct Heap *heap, void *block, unsigned size)
{
    void *moved = module_heap_allocate_sized(heap, size);
    if (moved && block) {
        struct size_header *header = (struct size_header *)block - 1;
        memcpy(moved, block, header->size < size ? header->size : size);
        release(heap, (void **)header, sizeof *header + header->size);
    }
    return moved;
}
