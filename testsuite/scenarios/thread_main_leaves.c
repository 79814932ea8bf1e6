// what: the main thread calls pthread_exit; another goes on allocating, loads a plug-in and ends
// the process
// lib: yes
// exit: 0
// expect: mark_survivor allocs=100000 bytes=2600000 leaked_blocks=1 leaked_bytes=26
// expect: mark_late_plugin allocs=10 bytes=500 leaked_blocks=1 leaked_bytes=50
// stack: mark_late_plugin survivor

#include <dlfcn.h>
#include <pthread.h>

#include "scenario.h"

#ifdef LIB
MARK(mark_late_plugin, 50)
#else
static pthread_t main_thread;

MARK(mark_survivor, 26)

NOINLINE void *survivor(void *argument)
{
    CHECK(!pthread_join(main_thread, NULL));
    usleep(50000);
    mark_survivor(100000);
    void (*mark)(int) = dlsym(dlopen("./libthread_main_leaves.so", RTLD_NOW), "mark_late_plugin");
    CHECK(mark);
    mark(10);
    puts("ok");
    return argument;
}

int main(void)
{
    pthread_t thread;
    main_thread = pthread_self();
    CHECK(!pthread_create(&thread, NULL, survivor, NULL));
    pthread_exit(NULL);
}
#endif
