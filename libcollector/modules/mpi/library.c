#include "libcollector/modules/mpi/library.h"

#include "libcollector/bind/symbols.h"
#include "libcollector/include/live_service.h"

#include <dlfcn.h>
#include <heapledger/extension.h>
#include <link.h>
#include <string.h>

#define WITNESS "PMPI_T_pvar_get_num"

static struct library found;
static bool is_found;

struct search {
    struct library mpi;
    const struct link_map *owner; /* NULL if the program has no MPI */
};

/* The program may have its own copy of a library's variable, which is then the one in use. */
static void *variable(const char *name)
{
    void *copy = symbols_earlier(name).address;
    return copy ? copy : symbols_next(name).address;
}

static void check_abi(struct library *mpi)
{
#ifdef OPEN_MPI
    mpi->unsigned_long = variable("ompi_mpi_unsigned_long");
    mpi->unsigned_long_long = variable("ompi_mpi_unsigned_long_long");
    mpi->has_our_abi = mpi->unsigned_long && mpi->unsigned_long_long;
#else
    mpi->unsigned_long = MPI_UNSIGNED_LONG;
    mpi->unsigned_long_long = MPI_UNSIGNED_LONG_LONG;
    /* A variable under MPICH's ABI, and a macro under the others. */
    mpi->has_our_abi = variable("MPI_T_PVAR_ALL_HANDLES");
#endif
}

/* Not with dlsym, which allocates for each name that is missing. The list of objects is still for
 * as long as dl_iterate_phdr is calling this. */
static int resolve(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)object, (void)size;
    struct search *search = context;
    search->owner = symbols_next(WITNESS).object;
#define RESOLVE(name) \
    search->mpi.name = (__typeof__(search->mpi.name))symbols_next("MPI_T_" #name).address;
    WRAPPED_FUNCTIONS(RESOLVE)
#undef RESOLVE
    check_abi(&search->mpi);
    return 1;
}

/* Finding a global symbol does that. A plug-in may have brought MPI with RTLD_LOCAL instead. */
static void keep_loaded(const struct link_map *owner)
{
    if (dlsym(RTLD_DEFAULT, WITNESS))
        return;
    dlopen(owner->l_name, RTLD_LAZY | RTLD_NOLOAD);
    /* The failed look-up is not the program's. */
    dlerror();
}

static void find(void)
{
    const struct heapledger_extension *host = &__collector_extension;
    struct search search = {0};
    dl_iterate_phdr(resolve, &search);
    if (!search.owner)
        return;
    keep_loaded(search.owner);
    uint64_t mask = host->lock();
    if (!is_found) {
        found = search.mpi;
        __atomic_store_n(&is_found, true, __ATOMIC_RELEASE);
    }
    host->unlock(mask);
    if (!search.mpi.has_our_abi)
        host->note("mpi", "the program's MPI is not of the kind that Heapledger was built for, so "
                          "the MPI_T variables are not offered");
}

const struct library *library(void)
{
    if (!__atomic_load_n(&is_found, __ATOMIC_ACQUIRE))
        find();
    return &found;
}

bool library_is_extended(void)
{
    /* The library knows whether MPI_T is initialized. */
    int count;
    return library()->has_our_abi && live_service_is_active() &&
           LIBRARY_CALL(pvar_get_num, &count) == MPI_SUCCESS;
}

void library_give_text(const char *text, char *buffer, int *length)
{
    if (!length)
        return;
    size_t size = strlen(text);
    if (buffer && *length > 0) {
        size = strnlen(text, (size_t)*length - 1);
        *(char *)mempcpy(buffer, text, size) = '\0';
    }
    *length = (int)size + 1;
}
