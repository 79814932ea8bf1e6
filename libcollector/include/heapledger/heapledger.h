/* Calls that a program can make to the profiler. Link with -lheapledger; without the profiler they
 * do nothing. Fortran can call the first four as they are, without an interface. */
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

/* Names `size` bytes of generated code, until they are unloaded or named again. All but `name` and
 * the range may be NULL or 0; `alias` serves only without a name. Each line holds from its offset
 * up to the next one. The layout is that of gprofng's Lineno. */
typedef struct heapledger_line {
    unsigned int offset;
    unsigned int lineno;
} heapledger_line;

void collector_func_load(const char *name, const char *alias, const char *file, void *address,
                         int size, int line_count, const heapledger_line *lines);
void collector_func_unload(void *address);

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
