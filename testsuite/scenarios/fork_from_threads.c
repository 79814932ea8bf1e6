// what: four threads fork and spawn at the same time; forked children start threads of their own
// racy: yes
// exit: 0
// expect: mark_child_thread allocs=4000 bytes=192000 leaked_blocks=40 leaked_bytes=1920
// expect: mark_spawned allocs=400 bytes=8800 leaked_blocks=40 leaked_bytes=880

#include <pthread.h>
#include <spawn.h>

#include "scenario.h"

MARK(mark_child_thread, 48)
MARK(mark_spawned, 22)

static void *child_worker(void *argument)
{
    mark_child_thread(100);
    return argument;
}

static void child_main(void)
{
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, child_worker, NULL) && !pthread_join(thread, NULL));
}

static void *worker(void *self)
{
    char *arguments[] = {self, "spawned", NULL};
    for (int i = 0; i < 10; i++) {
        pid_t spawned;
        IN_CHILD(child_main());
        CHECK(!posix_spawn(&spawned, self, NULL, NULL, arguments, environ));
        await_success(spawned);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        mark_spawned(10);
        return 0;
    }
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        CHECK(!pthread_create(&threads[i], NULL, worker, argv[0]));
    for (int i = 0; i < 4; i++)
        CHECK(!pthread_join(threads[i], NULL));
    puts("ok");
    return 0;
}
