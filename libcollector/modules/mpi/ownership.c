/* A block is the library's if it was allocated during a call of MPI or by one of MPI's threads, but
 * not by a function of the program's that MPI has called back. */
#include "libcollector/modules/mpi/ownership.h"

#include "libcollector/bind/symbols.h"
#include "libcollector/modules/mpi/library.h"

#include <dlfcn.h>

static const struct link_map *object_at(uint64_t frame)
{
    struct dl_find_object found;
    return _dl_find_object((void *)frame, &found) == 0 ? found.dlfo_link_map : NULL;
}

static bool is_part_of_mpi(const struct link_map *object)
{
    /* The library, its Fortran calls, and the layers below that have threads of their own. */
    static const char *const witnesses[] = {LIBRARY_WITNESS, "pmpi_init_", "opal_init_util",
                                            "orte_init", "PMIx_Init"};
    for (size_t i = 0; i < sizeof witnesses / sizeof *witnesses; i++)
        if (symbols_defines(object, witnesses[i]))
            return true;
    return false;
}

/* These start threads and run constructors, and also allocate for others. */
static bool is_libc_or_loader(const struct link_map *object)
{
    return object->l_addr == _r_debug.r_ldbase || symbols_defines(object, "gnu_get_libc_version");
}

/* The program is the executable, and the binary that has called MPI. Going inward, the last of
 * either side to appear is the owner. */
bool ownership_is_librarys(const uint64_t *frames, size_t count)
{
    const struct link_map *previous = NULL, *caller = NULL;
    bool has_entered = false, is_librarys = false;
    while (count--) {
        const struct link_map *object = object_at(frames[count]);
        if (!object || object == previous)
            continue;
        if (is_part_of_mpi(object)) {
            if (!has_entered && previous && !is_libc_or_loader(previous))
                caller = previous;
            has_entered = is_librarys = true;
        } else if (object == caller || object == _r_debug.r_map) {
            is_librarys = false;
        }
        previous = object;
    }
    return is_librarys;
}
