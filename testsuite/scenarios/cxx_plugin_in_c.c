// what: a C program loads, unloads and loads again a C++ plug-in, so that no operator new is in the
// global scope
// lib: c++
// variant: local
// variant: global -DSCOPE=RTLD_GLOBAL
// variant: static_runtime -static-libstdc++
// exit: 0
// expect: mark_new allocs=300 bytes=12000 leaked_blocks=3 leaked_bytes=120
// expect: mark_aligned_new allocs=300 bytes=38400 leaked_blocks=0 leaked_bytes=0
// stack: mark_new plugin_entry main

#include <dlfcn.h>

#include "scenario.h"

#ifdef LIB
#include <new>

struct alignas(128) Wide {
    char data[128];
};
static volatile size_t too_much = size_t(1) << 60;

extern "C" {
NOINLINE char *mark_new()
{
    char *block = new char[40];
    KEEP(block);
    return block;
}

NOINLINE void mark_aligned_new()
{
    Wide *wide = new Wide;
    KEEP(wide);
    delete wide;
    BARRIER();
}

int plugin_entry()
{
    for (int i = 0; i < 100; i++) {
        char *block = mark_new();
        if (i)
            delete[] block;
        mark_aligned_new();
    }
    try {
        KEEP(operator new(too_much));
    } catch (const std::bad_alloc &) {
        return 1;
    }
    return 0;
}
}
#else
#ifndef SCOPE
#define SCOPE RTLD_LOCAL
#endif

int main(void)
{
    for (int i = 0; i < 3; i++) {
        void *plugin = dlopen("./libcxx_plugin_in_c.so", RTLD_LAZY | SCOPE);
        CHECK(plugin);
        int (*entry)(void) = dlsym(plugin, "plugin_entry");
        CHECK(entry && entry() == 1 && !dlclose(plugin));
    }
    puts("ok");
    return 0;
}
#endif
