// what: with no descriptor left, the program allocates, first calls a plug-in, starts a thread,
// forks and execs
// lib: yes
// exit: 0
// expect: mark_starved allocs=200000 bytes=6400000 leaked_blocks=1 leaked_bytes=32
// expect: mark_plugin allocs=10 bytes=700 leaked_blocks=1 leaked_bytes=70
// expect: mark_thread allocs=20000 bytes=800000 leaked_blocks=1 leaked_bytes=40
// expect: mark_child allocs=20000 bytes=960000 leaked_blocks=1 leaked_bytes=48
// expect: mark_after_exec allocs=10 bytes=560 leaked_blocks=1 leaked_bytes=56
// stack: mark_plugin main

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>

#include "scenario.h"

#ifdef LIB
MARK(mark_plugin, 70)
#else
MARK(mark_starved, 32)
MARK(mark_thread, 40)
MARK(mark_child, 48)
MARK(mark_after_exec, 56)

static void *worker(void *argument)
{
    mark_thread(20000);
    return argument;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        mark_after_exec(10);
        puts("ok");
        return 0;
    }
    void (*plugin)(int) = dlsym(dlopen("./libfd_used_up.so", RTLD_NOW), "mark_plugin");
    struct rlimit limit = {32, 32};
    CHECK(plugin && !setrlimit(RLIMIT_NOFILE, &limit));
    while (open("/dev/null", O_RDONLY | O_CLOEXEC) >= 0)
        continue;
    CHECK(errno == EMFILE);
    mark_starved(200000);
    plugin(10);
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, worker, NULL) && !pthread_join(thread, NULL));
    IN_CHILD(mark_child(20000));
    execl(argv[0], argv[0], "again", (char *)NULL);
    return 1;
}
#endif
