// what: a linked library's constructor, which may run before the profiler's, starts a thread and
// forks
// lib: yes
// build: -L. -Wl,--no-as-needed -lctor_starts_thread -Wl,-rpath,$ORIGIN
// racy: yes
// exit: 0
// expect: mark_early_thread allocs=50000 bytes=1200000 leaked_blocks=1 leaked_bytes=24
// expect: mark_early_child allocs=100 bytes=4800 leaked_blocks=1 leaked_bytes=48

#include <pthread.h>

#include "scenario.h"

void join_early_thread(void);

#ifdef LIB
static pthread_t thread;

MARK(mark_early_thread, 24)
MARK(mark_early_child, 48)

static void *worker(void *argument)
{
    mark_early_thread(50000);
    return argument;
}

__attribute__((constructor)) static void start_early(void)
{
    IN_CHILD(mark_early_child(100));
    CHECK(!pthread_create(&thread, NULL, worker, NULL));
}

void join_early_thread(void)
{
    CHECK(!pthread_join(thread, NULL));
}
#else
int main(void)
{
    join_early_thread();
    puts("ok");
    return 0;
}
#endif
