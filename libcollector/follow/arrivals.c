#include "libcollector/follow/arrivals.h"

#include "libcollector/bind/symbols.h"
#include "libcollector/core/hook_list.h"
#include "libcollector/core/process.h"
#include "libcollector/follow/allocators.h"

#include <dlfcn.h>
#include <errno.h>

static HOOK_LIST(void(const struct link_map *library)) hooks;
static const struct link_map *last_at_start;

int arrivals_add_hook(void (*hook)(const struct link_map *library))
{
    return HOOK_LIST_ADD(hooks, hook);
}

void arrivals_forget_hooks(void)
{
    hooks.count = 0;
}

void arrivals_note_start(void)
{
    if (last_at_start || symbols_came_late())
        return;
    for (last_at_start = _r_debug.r_map; last_at_start->l_next;)
        last_at_start = last_at_start->l_next;
    allocators_search_at_start(last_at_start);
}

/* Only those that dlopen has added to the program's own namespace. */
static bool is_newcomer(const struct link_map *object)
{
    for (object = object->l_prev; object && object != last_at_start; object = object->l_prev)
        if (!object->l_prev && !last_at_start)
            return object == _r_debug.r_map;
    return object != NULL;
}

/* Every binary's start-up code calls this, if it exists, before the binary's constructors. So no
 * thread can be in its code yet. */
HEAPLEDGER_EXPORT void __gmon_start__(void);

void __gmon_start__(void)
{
    int saved_errno = errno;
    struct dl_find_object caller;
    arrivals_note_start();
    if (_dl_find_object(__builtin_return_address(0), &caller) == 0 &&
        is_newcomer(caller.dlfo_link_map)) {
        allocators_search_newcomer(caller.dlfo_link_map);
        for (size_t i = 0; i < hooks.count && process_state() == PROCESS_RECORDING; i++)
            hooks.functions[i](caller.dlfo_link_map);
    }
    errno = saved_errno;
    void (*next)(void) = symbols_came_late() ? NULL : symbols_next("__gmon_start__").address;
    if (next)
        next();
}
