/* Calls that a program can make to the profiler. Link with -lheapledger; without the profiler they
 * do nothing. Fortran can call those up to collector_terminate_expt without an interface. */
#ifndef HEAPLEDGER_H
#define HEAPLEDGER_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Sets a marker, which `analyzer --at LABEL` finds. */
void heapledger_mark(const char *label);

/* While this process is paused, its allocations are not recorded; its frees still are. Pauses do
 * not nest: one resume ends any number of them. */
void heapledger_pause(void);
void heapledger_resume(void);

/* The same three calls under gprofng's names. */
void collector_sample(const char *label);
void collector_pause(void);
void collector_resume(void);

/* Ends the recording of this process. */
void collector_terminate_expt(void);

/* The code from `offset` up to the next entry's offset belongs to source line `lineno`. The layout
 * is that of gprofng's Lineno. */
typedef struct heapledger_line {
    unsigned int offset;
    unsigned int lineno;
} heapledger_line;

/* Names the `size` bytes of generated code at `address`, until they are unloaded or named again.
 * `alias` is used only if `name` is NULL. `file` and `lines` may be NULL. */
void collector_func_load(const char *name, const char *alias, const char *file, void *address,
                         int size, int line_count, const heapledger_line *lines);
void collector_func_unload(void *address);

/* Blocks of the program's own pools and arenas, for `analyzer --kind pool`. Report an allocation
 * after it is made, and a release before. */
void heapledger_pool_alloc(const void *block, size_t size);
void heapledger_pool_free(const void *block);

/* Reports an event in a language runtime's own heap. `type` combines the constants below: one
 * operation, at most one kind, and flags. */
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

    /* The runtime itself has picked this block as a sample, one in every `--sample` bytes on
     * average. Set the flag when the block is freed, too. */
    HEAPLEDGER_RECORD_SAMPLED = 1 << 16
};

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
