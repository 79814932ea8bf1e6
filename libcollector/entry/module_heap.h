/* The heaps of CollectorInterface. Hook-safe. */
#pragma once

#include <heapledger/module.h>

struct Heap *module_heap_create(void);
void module_heap_destroy(struct Heap *heap);
void *module_heap_allocate(struct Heap *heap, unsigned size, int log);
void module_heap_release(struct Heap *heap, void *block, unsigned size);
/* These blocks remember their size. */
void *module_heap_allocate_sized(struct Heap *heap, unsigned size);
void *module_heap_resize(struct Heap *heap, void *block, unsigned size);
