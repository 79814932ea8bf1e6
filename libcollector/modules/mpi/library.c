#include "libcollector/modules/mpi/library.h"

#include "libcollector/bind/symbols.h"
#include "libcollector/include/live_service.h"

#include <dlfcn.h>
#include <heapledger/extension.h>
#include <link.h>
#include <string.h>

static struct library found = {.abi.errors.not_initialized = -1};
static bool is_found;

struct search {
    struct library mpi;
    const struct link_map *owner; /* NULL if the program has no MPI */
};

/* After library_redirect, only its second name leads to the library's own function. */
static void *next_function(const char *second_name)
{
    const char *name = second_name + 1;
    void *next = symbols_next(name).address;
    return next == symbols_own(name).address ? symbols_next(second_name).address : next;
}

/* Not if a tool stands between us and the library: its search for the next function would lead back
 * to us. */
static bool may_redirect(const struct link_map *object, const char *second_name)
{
    return symbols_next(second_name + 1).object == object &&
           symbols_next(second_name).object == object;
}

void library_redirect(const struct link_map *object)
{
#define SECOND_NAME(name) "PMPI_T_" #name,
    static const char *const names[] = {WRAPPED_FUNCTIONS(SECOND_NAME)};
#undef SECOND_NAME
    struct redirection list[sizeof names / sizeof *names];
    size_t count = 0;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (may_redirect(object, names[i]))
            list[count++] =
                (struct redirection){names[i] + 1, symbols_own(names[i] + 1).address, NULL};
    if (abi_looks_known(object))
        symbols_redirect(object, list, count);
}

/* Not with dlsym, which allocates for each name that is missing. The list of objects is still for
 * as long as dl_iterate_phdr is calling this. */
static int resolve(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)object, (void)size;
    struct search *search = context;
    if (!(search->owner = symbols_next(LIBRARY_WITNESS).object))
        return 1;
#define RESOLVE(name) \
    search->mpi.name = (__typeof__(search->mpi.name))next_function("PMPI_T_" #name);
    WRAPPED_FUNCTIONS(RESOLVE)
#undef RESOLVE
    search->mpi.has_known_abi = abi_find(search->owner, &search->mpi.abi);
    return 1;
}

/* Finding a global symbol does that. A plug-in may have brought MPI with RTLD_LOCAL instead. */
static void keep_loaded(const struct link_map *owner)
{
    if (dlsym(RTLD_DEFAULT, LIBRARY_WITNESS))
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
    if (!search.mpi.has_known_abi)
        host->note("mpi",
                   "the program's MPI has neither MPICH's, Open MPI's nor the standard ABI, so "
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
    return library()->has_known_abi && live_service_is_active() &&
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
