/* The live module's registration and lifecycle. */
#include "experiments/write/syscall.h"
#include "libcollector/include/decimal.h"
#include "libcollector/include/module_chain.h"
#include "libcollector/modules/live/accounts.h"
#include "libcollector/modules/live/blocks.h"
#include "libcollector/modules/live/dump.h"
#include "libcollector/modules/live/inherited.h"
#include "libcollector/modules/live/objects.h"
#include "libcollector/modules/live/share.h"
#include "libcollector/modules/live/store.h"

#include <string.h>

/* A stack with a script's frames may hold the depth twice, and a few markers. */
enum { SPARE_FRAMES = 16 };

static enum naming naming_at_exit = NAMING_SIGNAL_SAFE;

static void on_marker(const char *label)
{
    if (strcmp(label, "signal") == 0)
        dump_now(NAMING_SIGNAL_SAFE);
}

static int init(CollectorInterface *collector)
{
    if (!HOST)
        return COL_ERROR_HEAPINIT;
    statistics.collector = collector;
    statistics.forks = 0;
    statistics.cutoff_time = HOST->cutoff_time();
    statistics.frame_capacity = 2 * HOST->depth() + SPARE_FRAMES;
    statistics.by_script_line = HOST->parameter("script");
    statistics.sample_bytes = decimal_value(HOST->parameter("sample"));
    dump_init();
    HOST->add_fork_hook(store_disown);
    HOST->keep_stacks();
    HOST->add_marker_hook(on_marker);
    HOST->add_confinement_hook(store_lengthen);
    return COL_ERROR_NONE;
}

static int open_experiment(const char *directory)
{
    (void)directory;
    statistics.pid = (uint64_t)EXP_SYSCALL(getpid);
    store_open(HOST->anchored_directory());
    statistics.openings++;
    statistics.is_open = true;
    return COL_ERROR_NONE;
}

static int close_experiment(void)
{
    dump_now(naming_at_exit);
    return COL_ERROR_NONE;
}

static int detach(void)
{
    statistics.is_open = false;
    statistics.forks++;
    accounts_detach();
    blocks_detach();
    inherited_detach();
    objects_detach();
    share_detach();
    store_detach();
    dump_detach();
    return COL_ERROR_NONE;
}

static ModuleInterface module = {
    .description = EXP_STATS_FILE,
    .initInterface = init,
    .openExperiment = open_experiment,
    .closeExperiment = close_experiment,
    .detachExperiment = detach,
};

void __collector_module_init(CollectorInterface *collector)
{
    collector->registerModule(&module);
    module_chain_go_on(collector);
}

/* exit() has just taken the loader's lock to get here; _exit() may come from a signal handler. */
__attribute__((destructor)) static void destruct(void)
{
    naming_at_exit = NAMING_ASK_LOADER;
}
