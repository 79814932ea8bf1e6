// what: one thread keeps opening and closing a file, and must always get descriptor 3, while
// another allocates
// racy: yes
// exit: 0
// expect: mark_beside allocs=500000 bytes=16000000 leaked_blocks=1 leaked_bytes=32

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>

#include "scenario.h"

static atomic_int finished;

MARK(mark_beside, 32)

static void *worker(void *argument)
{
    mark_beside(500000);
    finished = 1;
    return argument;
}

int main(void)
{
    pthread_t thread;
    closefrom(3);
    CHECK(!pthread_create(&thread, NULL, worker, NULL));
    while (!finished)
        CHECK(open("/dev/null", O_RDONLY) == 3 && !close(3));
    CHECK(!pthread_join(thread, NULL));
    puts("ok");
    return 0;
}
