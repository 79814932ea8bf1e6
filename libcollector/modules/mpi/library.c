#include "libcollector/modules/mpi/library.h"

#include "libcollector/include/live_service.h"

#include <dlfcn.h>
#include <heapledger/extension.h>
#include <limits.h>
#include <link.h>
#include <string.h>

#define WITNESS "PMPI_T_pvar_get_num"

static struct library found;
static bool is_found;

struct object_query {
    size_t index;
    char path[PATH_MAX];
};

static int copy_path(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct object_query *query = context;
    if (query->index-- > 0)
        return 0;
    *(char *)mempcpy(query->path, object->dlpi_name, strnlen(object->dlpi_name, PATH_MAX - 1)) = 0;
    return 1;
}

/* A plug-in may have brought MPI with RTLD_LOCAL. The handle keeps it loaded. */
static void *open_private_library(void)
{
    struct object_query query;
    for (size_t index = 0; query.index = index, dl_iterate_phdr(copy_path, &query); index++) {
        void *handle = *query.path ? dlopen(query.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
        if (handle && dlsym(handle, WITNESS))
            return handle;
        if (handle)
            dlclose(handle);
    }
    return NULL;
}

static void check_abi(struct library *mpi, void *scope)
{
#ifdef OPEN_MPI
    mpi->unsigned_long = dlsym(scope, "ompi_mpi_unsigned_long");
    mpi->unsigned_long_long = dlsym(scope, "ompi_mpi_unsigned_long_long");
    mpi->has_our_abi = mpi->unsigned_long && mpi->unsigned_long_long;
#else
    mpi->unsigned_long = MPI_UNSIGNED_LONG;
    mpi->unsigned_long_long = MPI_UNSIGNED_LONG_LONG;
    /* A variable under MPICH's ABI, and a macro under the others. */
    mpi->has_our_abi = dlsym(scope, "MPI_T_PVAR_ALL_HANDLES");
#endif
}

static bool resolve(struct library *mpi)
{
    bool is_global = dlsym(RTLD_NEXT, "MPI_T_pvar_get_num");
    void *handle = is_global ? RTLD_NEXT : open_private_library();
    if (!handle)
        return false;
#define RESOLVE(name) \
    mpi->name = (__typeof__(mpi->name))dlsym(handle, is_global ? "MPI_T_" #name : "PMPI_T_" #name);
    WRAPPED_FUNCTIONS(RESOLVE)
#undef RESOLVE
    check_abi(mpi, is_global ? RTLD_DEFAULT : handle);
    return true;
}

static void find(void)
{
    const struct heapledger_extension *host = &__collector_extension;
    struct library mpi = {0};
    host->suspend_thread();
    bool exists = resolve(&mpi);
    /* Our failed look-ups are not the program's; the second call frees the message. */
    dlerror();
    dlerror();
    host->resume_thread();
    uint64_t mask = host->lock();
    if (exists && !is_found) {
        found = mpi;
        __atomic_store_n(&is_found, true, __ATOMIC_RELEASE);
    }
    host->unlock(mask);
    if (exists && !mpi.has_our_abi)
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
