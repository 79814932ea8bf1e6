#include "libcollector/modules/python/allocator.h"

#include "experiments/base/likely.h"
#include "libcollector/bind/symbols.h"
#include "libcollector/modules/python/interpreter.h"
#include "libcollector/modules/script/module.h"

#include <stdatomic.h>

#pragma weak __heapledger_wrap_allocators

/* PYMEM_DOMAIN_MEM, which PYMEM_DOMAIN_OBJ follows. The raw domain is malloc itself. */
enum { FIRST_DOMAIN = 1 };
enum phase { STARTING, RUNNING, FINALIZING };

static _Atomic enum phase phase;
static _Atomic bool is_wrapping, is_wrapped;

static void enter_finalizing(void)
{
    if (phase != FINALIZING && atomic_exchange(&phase, FINALIZING) != FINALIZING)
        script_mark_shutdown();
}

/* Finalizing begins after the atexit functions, and before any module is freed. */
static void before_free(void)
{
    if (unlikely(python.is_finalizing()))
        enter_finalizing();
}

static void wrap(void)
{
    if (!__heapledger_wrap_allocators)
        return;
    struct wrapped_allocator allocators[WRAPPED_ALLOCATOR_COUNT];
    for (int i = 0; i < WRAPPED_ALLOCATOR_COUNT; i++)
        python.get_allocator(FIRST_DOMAIN + i, &allocators[i]);
    __heapledger_wrap_allocators(allocators, before_free);
    for (int i = 0; i < WRAPPED_ALLOCATOR_COUNT; i++)
        python.set_allocator(FIRST_DOMAIN + i, &allocators[i]);
    is_wrapped = true;
}

/* An allocator with a name has none of our hooks in it, nor anybody else's. Asking for the name
 * crashes 3.12 before it has begun to start. */
static void wrap_if_plain(void)
{
    if ((python.layout.minor == 12 && !python.main_interpreter()) ||
        atomic_exchange(&is_wrapping, true))
        return;
    if (python.allocator_name())
        wrap();
    is_wrapping = false;
}

void python_allocator_attach(void)
{
    phase = STARTING;
    if (symbols_came_late())
        python_allocator_follow();
    else
        wrap();
}

/* As it starts, Python replaces its allocator if PYTHONMALLOC or -X dev says so. It then calls
 * malloc many times before it makes an object, and mmap for its first pool.
 */
bool python_allocator_follow(void)
{
    if (unlikely(python.is_finalizing())) {
        enter_finalizing();
        return true;
    }
    if (unlikely(phase != RUNNING)) {
        phase = python.is_initialized() ? RUNNING : STARTING;
        wrap_if_plain();
    }
    return false;
}

bool python_allocator_is_wrapped(void)
{
    return is_wrapped;
}
