// what: a thread stays inside dl_iterate_phdr, holding its lock, until another has allocated from
// new code and a child has too
// lib: yes
// racy: yes
// exit: 0
// expect: mark_plugin allocs=100 bytes=7000 leaked_blocks=1 leaked_bytes=70
// expect: mark_in_callback allocs=10 bytes=200 leaked_blocks=1 leaked_bytes=20
// expect: mark_child allocs=10 bytes=480 leaked_blocks=1 leaked_bytes=48
// stack: mark_plugin worker
// stack: mark_in_callback hold_lock main

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include "scenario.h"

#ifdef LIB
MARK(mark_plugin, 70)
#else
MARK(mark_in_callback, 20)
MARK(mark_child, 48)

NOINLINE void *worker(void *mark)
{
    ((void (*)(int))mark)(100);
    IN_CHILD(mark_child(10));
    return NULL;
}

NOINLINE int hold_lock(struct dl_phdr_info *object, size_t size, void *mark)
{
    pthread_t thread;
    CHECK(object && size && !pthread_create(&thread, NULL, worker, mark) &&
          !pthread_join(thread, NULL));
    mark_in_callback(10);
    return 1;
}

int main(void)
{
    void *mark = dlsym(dlopen("./libdl_during_iterate.so", RTLD_NOW), "mark_plugin");
    CHECK(mark && dl_iterate_phdr(hold_lock, mark) == 1);
    puts("ok");
    return 0;
}
#endif
