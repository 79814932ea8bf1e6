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
        struct definition earlier = symbols_earlier(essential[i]);
        real_calls.shadowed_by = earlier.object ? earlier.object->l_name : NULL;
        real_calls.shadow = earlier.address;
    }
}

static void find_extent(const void *inside, uintptr_t *start, uintptr_t *size)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)inside, &found) != 0)
        return;
    *start = (uintptr_t)found.dlfo_map_start;
    *size = (uintptr_t)found.dlfo_map_end - *start;
}

static void find_allocator(void)
{
    const struct link_map *object = symbols_next("malloc").object;
    real_calls.is_libcs_malloc = symbols_defines(object, "gnu_get_libc_version");
    real_calls.is_mimalloc = symbols_defines(object, "mi_malloc");
    const char *name = strrchr(object->l_name, '/');
    bool is_allocator = strstr(name ? name : object->l_name, "malloc") != NULL;
    /* Another's, such as a sanitizer's, may not work yet when its malloc already does. */
    struct definition usable_size = symbols_next("malloc_usable_size");
    if ((is_allocator || real_calls.is_libcs_malloc) && usable_size.object == object &&
        !real_calls.shadowed_by)
        real_calls.usable_size = (__typeof__(malloc_usable_size) *)usable_size.address;
    if (is_allocator)
        find_extent(object->l_ld, &real_calls.allocator_start, &real_calls.allocator_size);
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
    find_extent((void *)_r_debug.r_brk, &real_calls.loader_start, &real_calls.loader_size);
    find_extent(symbols_next("gnu_get_libc_version").address, &real_calls.libc_start,
                &real_calls.libc_size);
    find_allocator();
}
