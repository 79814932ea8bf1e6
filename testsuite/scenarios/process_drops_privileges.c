// what: root becomes nobody, who cannot reach the experiment, then allocates, starts a thread and
// forks
// needs: root
// lossy: mark_child
// exit: 0
// expect: mark_as_root allocs=10 bytes=240 leaked_blocks=1 leaked_bytes=24
// expect: mark_as_nobody allocs=200000 bytes=6400000 leaked_blocks=1 leaked_bytes=32
// expect: mark_thread allocs=20000 bytes=800000 leaked_blocks=1 leaked_bytes=40
// expect: mark_child allocs=100 bytes=4800 leaked_blocks=1 leaked_bytes=48
// stack: mark_as_nobody main

#include <grp.h>
#include <pthread.h>

#include "scenario.h"

enum { NOBODY = 65534 };

MARK(mark_as_root, 24)
MARK(mark_as_nobody, 32)
MARK(mark_thread, 40)
MARK(mark_child, 48)

static void *worker(void *argument)
{
    mark_thread(20000);
    return argument;
}

int main(void)
{
    pthread_t thread;
    mark_as_root(10);
    CHECK(!setgroups(0, NULL) && !setgid(NOBODY) && !setuid(NOBODY));
    mark_as_nobody(200000);
    CHECK(!pthread_create(&thread, NULL, worker, NULL) && !pthread_join(thread, NULL));
    IN_CHILD(mark_child(100));
    puts("ok");
    return 0;
}
