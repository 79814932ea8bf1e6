/* Starts COUNT processes or threads, one after another; each makes ten blocks and leaks one.
 * Usage: short_lives fork|exec|thread COUNT */
#include <pthread.h>

#include "testsuite/scenarios/scenario.h"

MARK(short_life, 50)

static void *worker(void *argument)
{
    short_life(10);
    return argument;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return worker(NULL) != NULL;
    for (long left = atol(argv[2]); left > 0; left--) {
        pthread_t thread;
        if (!strcmp(argv[1], "fork"))
            IN_CHILD(worker(NULL));
        else if (!strcmp(argv[1], "exec"))
            IN_CHILD(_exit(execl(argv[0], argv[0], (char *)NULL)));
        else
            CHECK(!pthread_create(&thread, NULL, worker, NULL) && !pthread_join(thread, NULL));
    }
    return 0;
}
