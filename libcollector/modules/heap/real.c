#include "libcollector/modules/heap/real.h"

#include "libcollector/bind/symbols.h"

#include <dlfcn.h>

struct real_functions real_calls;

static enum route route_of(const char *name)
{
    const struct link_map *object = symbols_next(name).object;
    if (symbols_defines(object, "gnu_get_libc_version"))
        return real_calls.shadowed_by ? ROUTE_THROUGH : ROUTE_DIRECT;
    return symbols_defines(object, "malloc") ? ROUTE_OWN : ROUTE_THROUGH;
}

static void find_shadow(void)
{
    static const char *const essential[] = {"malloc", "free", "calloc", "realloc"};
    for (size_t i = 0; i < sizeof essential / sizeof *essential && !real_calls.shadowed_by; i++) {
        const struct link_map *object = symbols_earlier(essential[i]).object;
        real_calls.shadowed_by = object ? object->l_name : NULL;
    }
}

static void find_loader(void)
{
    struct dl_find_object loader;
    if (_dl_find_object((void *)_r_debug.r_brk, &loader) != 0)
        return;
    real_calls.loader_start = (uintptr_t)loader.dlfo_map_start;
    real_calls.loader_size = (uintptr_t)loader.dlfo_map_end - real_calls.loader_start;
}

static void find_allocator(void)
{
    const struct link_map *object = symbols_next("malloc").object;
    real_calls.is_libcs_malloc = symbols_defines(object, "gnu_get_libc_version");
    const char *name = strrchr(object->l_name, '/');
    bool is_allocator = strstr(name ? name : object->l_name, "malloc") != NULL;
    /* Another's, such as a sanitizer's, may not work yet when its malloc already does. */
    struct definition usable_size = symbols_next("malloc_usable_size");
    if ((is_allocator || real_calls.is_libcs_malloc) && usable_size.object == object &&
        !real_calls.shadowed_by)
        real_calls.usable_size = (__typeof__(malloc_usable_size) *)usable_size.address;
    struct dl_find_object found;
    if (!is_allocator || _dl_find_object(object->l_ld, &found) != 0)
        return;
    real_calls.allocator_start = (uintptr_t)found.dlfo_map_start;
    real_calls.allocator_size = (uintptr_t)found.dlfo_map_end - real_calls.allocator_start;
}

void real_find_functions(void)
{
    symbols_bind_to_libc();
#define RESOLVE(name) real_calls.name = (__typeof__(name) *)symbols_next(#name).address;
    REAL_ALLOCATOR_FUNCTIONS(RESOLVE)
    REAL_HELPER_FUNCTIONS(RESOLVE)
    REAL_MAPPING_FUNCTIONS(RESOLVE)
#undef RESOLVE
    real_calls.old_cfree = (__typeof__(free) *)symbols_next_old("cfree").address;
    real_calls.old_realpath = (__typeof__(realpath) *)symbols_next_old("realpath").address;
    find_shadow();
#define ROUTE(name) real_calls.route.name = route_of(#name);
    REAL_HELPER_FUNCTIONS(ROUTE)
#undef ROUTE
    find_loader();
    find_allocator();
}
