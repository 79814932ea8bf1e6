/* The CPython of this process: its functions, found by name, and its version's layout. */
#pragma once

#include "experiments/write/xml.h"
#include "libcollector/include/heap_observer.h"
#include "libcollector/modules/python/layouts.h"

#include <link.h>
#include <sys/types.h>

/* None of these allocates. */
struct python {
    struct python_layout layout;
    char *code_type;
    int (*is_initialized)(void);
    int (*is_finalizing)(void);
    const char *(*state_of_thread)(void);
    const char *(*running_state)(void);
    const void *(*main_interpreter)(void);
    const void *(*newest_interpreter)(void);
    ssize_t (*string_length)(const void *string);
    uint32_t (*string_character)(const void *string, ssize_t index);
    const char *(*allocator_name)(void); /* NULL unless it is one of Python's own */
    void (*get_allocator)(int domain, struct wrapped_allocator *allocator);
    void (*set_allocator)(int domain, struct wrapped_allocator *allocator);
};

extern __attribute__((visibility("hidden"))) struct python python;

#define PYTHON_FIELD(type, object, member) (*(type *)((char *)(object) + python.layout.member))

/* Fills `python` and returns true if the binary is one that can be read. */
bool python_find(const struct link_map *binary, struct exp_text *version);
