// what: dlmopen gives a plug-in a libc of its own, and the plug-in calls back into the program
// lib: yes
// lossy: mark_plugin
// exit: 0
// expect: mark_plugin allocs=10 bytes=700 leaked_blocks=1 leaked_bytes=70
// expect: mark_callback allocs=100 bytes=3000 leaked_blocks=1 leaked_bytes=30
// stack: mark_callback plugin_entry main

#include <dlfcn.h>

#include "scenario.h"

#ifdef LIB
MARK(mark_plugin, 70)

void plugin_entry(void (*callback)(int))
{
    callback(100);
    mark_plugin(10);
}
#else
MARK(mark_callback, 30)

int main(void)
{
    void (*entry)(void (*)(int)) =
        dlsym(dlmopen(LM_ID_NEWLM, "./libdl_new_namespace.so", RTLD_NOW), "plugin_entry");
    CHECK(entry);
    entry(mark_callback);
    puts("ok");
    return 0;
}
#endif
