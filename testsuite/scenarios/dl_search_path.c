// what: dlopen finds a plug-in through the caller's own search path, or through $ORIGIN
// lib: yes
// variant: rpath -Wl,--disable-new-dtags,-rpath,$ORIGIN
// variant: runpath -Wl,--enable-new-dtags,-rpath,$ORIGIN
// variant: origin -DFOLDER="$ORIGIN/"
// exit: 0
// expect: mark_plugin allocs=100 bytes=7000 leaked_blocks=1 leaked_bytes=70
// stack: mark_plugin main

#include <dlfcn.h>

#include "scenario.h"

#ifdef LIB
MARK(mark_plugin, 70)
#else
#ifndef FOLDER
#define FOLDER ""
#endif

int main(void)
{
    CHECK(!chdir("/"));
    void *plugin = dlopen(FOLDER "libdl_search_path.so", RTLD_NOW);
    CHECK(plugin);
    void (*mark)(int) = dlsym(plugin, "mark_plugin");
    CHECK(mark);
    mark(100);
    puts("ok");
    return 0;
}
#endif
