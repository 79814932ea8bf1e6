/* The MPI module's registration. It stays idle until the process has an MPI library. */
#include "libcollector/bind/symbols.h"
#include "libcollector/include/live_service.h"
#include "libcollector/include/module_chain.h"
#include "libcollector/modules/mpi/library.h"
#include "libcollector/modules/mpi/ownership.h"

#include <heapledger/extension.h>

static void on_load(const struct link_map *object)
{
    if (!symbols_defines(object, LIBRARY_WITNESS))
        return;
    __heapledger_live.count_share(ownership_is_librarys);
    library_redirect(object);
}

static int init(CollectorInterface *collector)
{
    (void)collector;
    if (!&__collector_extension || !&__heapledger_live ||
        __collector_extension.add_load_hook(on_load) != 0)
        return COL_ERROR_HEAPINIT;
    const struct link_map *linked = symbols_next(LIBRARY_WITNESS).object;
    if (linked)
        on_load(linked);
    return COL_ERROR_NONE;
}

void __collector_module_init(CollectorInterface *collector)
{
    static ModuleInterface module = {.description = "mpi", .initInterface = init};
    collector->registerModule(&module);
    module_chain_go_on(collector);
}
