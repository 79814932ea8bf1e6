// what: threads keep loading, calling and unloading a plug-in that has thread-local data
// lib: yes
// racy: yes
// exit: 0
// expect: mark_plugin allocs=3000 bytes=210000 leaked_blocks=600 leaked_bytes=42000
// stack: mark_plugin plugin_entry worker

#include <dlfcn.h>
#include <pthread.h>

#include "scenario.h"

#ifdef LIB
__thread char plugin_state[4096];

MARK(mark_plugin, 70)

void plugin_entry(void)
{
    plugin_state[0]++;
    mark_plugin(5);
    BARRIER();
}
#else
NOINLINE void *worker(void *argument)
{
    for (int i = 0; i < 200; i++) {
        void *plugin = dlopen("./libdl_reload_race.so", RTLD_NOW);
        CHECK(plugin);
        void (*entry)(void) = dlsym(plugin, "plugin_entry");
        CHECK(entry);
        entry();
        CHECK(!dlclose(plugin));
    }
    return argument;
}

int main(void)
{
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        CHECK(!pthread_create(&threads[i], NULL, worker, NULL));
    for (int i = 0; i < 3; i++)
        CHECK(!pthread_join(threads[i], NULL));
    puts("ok");
    return 0;
}
#endif
