// what: threads allocate, map and fork with a cancellation pending; none of those is a cancellation
// point
// exit: 0
// expect: mark_pending allocs=200000 bytes=7200000 leaked_blocks=4 leaked_bytes=144
// expect: mark_in_child allocs=40 bytes=1120 leaked_blocks=4 leaked_bytes=112
// stack: mark_pending worker

#include <pthread.h>
#include <sys/mman.h>

#include "scenario.h"

static volatile pid_t forked;

MARK(mark_pending, 36)
MARK(mark_in_child, 28)

NOINLINE void *worker(void *argument)
{
    pthread_cancel(pthread_self());
    mark_pending(50000);
    CHECK(!munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096));
    pid_t child = fork();
    if (child == 0) {
        mark_in_child(10);
        _exit(0);
    }
    forked = child;
    pthread_testcancel();
    return argument;
}

int main(void)
{
    for (int i = 0; i < 4; i++) {
        pthread_t thread;
        void *result;
        forked = 0;
        CHECK(!pthread_create(&thread, NULL, worker, NULL) && !pthread_join(thread, &result));
        CHECK(result == PTHREAD_CANCELED);
        await_success(forked);
    }
    puts("ok");
    return 0;
}
