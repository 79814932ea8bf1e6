/* The functions that the program would have called. */
#pragma once

#include "experiments/base/likely.h"

#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#define REAL_ALLOCATOR_FUNCTIONS(X) \
    X(malloc)                       \
    X(free) X(calloc) X(realloc) X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc) X(pvalloc)

/* An allocator may replace these; libc's own just call malloc or realloc. */
#define REAL_HELPER_FUNCTIONS(X) X(reallocarray) X(strdup) X(strndup) X(realpath)

#define REAL_MAPPING_FUNCTIONS(X) X(mmap) X(munmap) X(mremap) X(shmat) X(shmdt) X(brk) X(sbrk)

/* How to serve a request that may end in one of our other hooks. */
enum route {
    ROUTE_THROUGH, /* call the real function, and leave the counting to those hooks */
    ROUTE_DIRECT,  /* it would only call the real malloc or free: do that instead */
    ROUTE_OWN,     /* it is the allocator's own: call it, and count the request */
};

struct real_functions {
#define REAL_MEMBER(name) __typeof__(name) *(name);
    REAL_ALLOCATOR_FUNCTIONS(REAL_MEMBER)
    REAL_HELPER_FUNCTIONS(REAL_MEMBER)
    REAL_MAPPING_FUNCTIONS(REAL_MEMBER)
#undef REAL_MEMBER
    /* What only programs that were linked with an old libc call. */
    __typeof__(free) *old_cfree;
    __typeof__(realpath) *old_realpath;
    __typeof__(malloc_usable_size) *usable_size; /* NULL unless it is known to fit malloc */
    struct {
#define REAL_ROUTE(name) enum route(name);
        REAL_HELPER_FUNCTIONS(REAL_ROUTE)
#undef REAL_ROUTE
    } route;
    const char *shadowed_by; /* an object whose malloc comes before ours, or NULL */
    const void *shadow;      /* that function */
    uintptr_t loader_start, loader_size;
    uintptr_t allocator_start, allocator_size; /* of a library that is nothing else */
    uintptr_t libc_start, libc_size;
    uintptr_t libc_malloc_start, libc_malloc_end; /* from the first patched entry to the last */
    bool is_libcs_malloc;
    bool is_mimalloc;           /* whose malloc may call its other functions */
    bool has_further_allocator; /* one inside a binary */
    bool resolved;
};

extern __attribute__((visibility("hidden"))) struct real_functions real_calls;

static inline bool real_is_loader(uintptr_t address)
{
    return address - real_calls.loader_start < real_calls.loader_size;
}

static inline bool real_is_libc(uintptr_t address)
{
    return address - real_calls.libc_start < real_calls.libc_size;
}

/* As a thread ends, glibc gives the blocks in its cache to `free` a second time. */
static inline bool real_is_libcs_malloc(uintptr_t address)
{
    return address >= real_calls.libc_malloc_start && address < real_calls.libc_malloc_end;
}

static inline bool real_is_allocator(uintptr_t address)
{
    return address - real_calls.allocator_start < real_calls.allocator_size;
}

void real_find_functions(void);

/* That, and what the hooks' own files have to find. So it is defined above them, in module.c. */
void real_resolve(void);

/* The first call comes before there are threads, since making one allocates. */
static inline void real_ensure(void)
{
    if (unlikely(!real_calls.resolved))
        real_resolve();
}

/* Blocks may now come from an allocator that usable_size does not know. */
static inline void real_note_further_allocator(void)
{
    real_calls.has_further_allocator = true;
    real_calls.usable_size = NULL;
}
