// what: a plug-in is opened by a relative path, and first allocates after the program has changed
// directory
// lib: yes
// exit: 0
// expect: mark_plugin allocs=100 bytes=7000 leaked_blocks=1 leaked_bytes=70
// stack: mark_plugin main

#include <dlfcn.h>

#include "scenario.h"

#ifdef LIB
MARK(mark_plugin, 70)
#else
int main(void)
{
    void (*mark)(int) = dlsym(dlopen("./libdl_relative_path.so", RTLD_NOW), "mark_plugin");
    CHECK(mark && !chdir("/"));
    mark(100);
    puts("ok");
    return 0;
}
#endif
