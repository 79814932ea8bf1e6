// what: a C program loads C++ plug-ins that each have an operator new of their own, which their
// calls must reach
// lib: c++
// variant: one
// variant: two -DPLUGINS=2
// exit: 0
// expect: mark_new allocs=200 bytes=8000 leaked_blocks=2 leaked_bytes=80
// stack: mark_new plugin_entry main

#include <dlfcn.h>

#include "scenario.h"

#ifdef LIB
static int news, deletes;

NOINLINE void *operator new(size_t size)
{
    news++;
    void *block = malloc(size);
    KEEP(block);
    return block;
}

NOINLINE void operator delete(void *block) noexcept
{
    deletes++;
    free(block);
}

extern "C" {
NOINLINE void *mark_new()
{
    void *block = operator new(40);
    KEEP(block);
    return block;
}

void plugin_entry()
{
    news = deletes = 0;
    for (int i = 0; i < 100; i++) {
        void *block = mark_new();
        if (i)
            operator delete(block);
    }
    CHECK(news == 100 && deletes == 99);
}
}
#else
#ifndef PLUGINS
#define PLUGINS 1
#endif

int main(void)
{
    const char *paths[] = {"./libcxx_plugin_own_new.so", "./libsecond.so"};
    IN_CHILD(execlp("cp", "cp", paths[0], paths[1], (char *)NULL));
    for (int i = 0; i < 2; i++) {
        void *plugin = dlopen(paths[i % PLUGINS], RTLD_NOW);
        CHECK(plugin);
        void (*entry)(void) = dlsym(plugin, "plugin_entry");
        CHECK(entry);
        entry();
    }
    puts("ok");
    return 0;
}
#endif
