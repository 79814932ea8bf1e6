/* Calls that a program can make to the profiler. Link with -lheapledger; without the profiler they
 * do nothing. */
#ifndef HEAPLEDGER_H
#define HEAPLEDGER_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* While this process is paused, its allocations are not recorded; its frees still are. */
void collector_pause(void);
void collector_resume(void);

/* Sets a marker, which `analyzer --at LABEL` finds. */
void collector_sample(const char *label);

/* Ends the recording of this process. */
void collector_terminate_expt(void);

/* Blocks of the program's own pools and arenas, for `analyzer --kind pool`. Report an allocation
 * after it is made, and a release before. */
void heapledger_pool_alloc(const void *block, size_t size);
void heapledger_pool_free(const void *block);

/* The same for a language runtime. `type` is an operation, plus a kind and flags. */
void __collector_heap_record(int type, size_t size, void *address);

enum {
    HEAPLEDGER_RECORD_ALLOC = 0,
    HEAPLEDGER_RECORD_FREE = 1,
    HEAPLEDGER_RECORD_MAP = 3,
    HEAPLEDGER_RECORD_UNMAP = 4,
    HEAPLEDGER_RECORD_GENERATION = 5, /* the garbage collector has run `size` times */

    /* Without one of these, a block is of the kind malloc and a mapping of the kind mmap. */
    HEAPLEDGER_RECORD_JAVA = 2 << 8,
    HEAPLEDGER_RECORD_POOL = 3 << 8,

    /* The runtime has drawn this block as a sample, at the mean that `--sample` gives. Its frees
     * carry the flag too. */
    HEAPLEDGER_RECORD_SAMPLED = 1 << 16
};

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
