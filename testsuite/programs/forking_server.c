/* A master loads a table and forks. Its helpers come and go; its worker serves a load, leaks in
 * each request, and then idles at the point "served". With an argument the master is a launcher,
 * which leaves at once, and the worker frees the table at the end. */
#include "testsuite/programs/waiting.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum { ROWS = 8000, ROW_SIZE = 4000, REQUESTS = 6000, SLOTS = 300, HELPERS = 10 };

#define OWN_FRAME __attribute__((noinline))

static void *volatile sink;
static void *rows[ROWS], *slots[SLOTS];

OWN_FRAME static void load_table(void)
{
    for (int i = 0; i < ROWS; i++)
        rows[i] = memset(malloc(ROW_SIZE), 1, ROW_SIZE);
}

OWN_FRAME static void forget(void)
{
    sink = memset(malloc(2000), 1, 2000);
}

OWN_FRAME static void cache(int request)
{
    free(slots[request % SLOTS]);
    slots[request % SLOTS] = malloc(3000);
}

OWN_FRAME static void help(void)
{
    if (fork() == 0) {
        sink = malloc(4 << 20);
        _exit(0);
    }
    wait(NULL);
}

static void work(int frees_table)
{
    for (int i = 0; i < REQUESTS; i++) {
        forget();
        cache(i);
        if (i % 40 == 0)
            usleep(10000);
    }
    wait_for_reading();
    wait_for("served");
    for (int i = 0; frees_table && i < ROWS; i++)
        free(rows[i]);
}

int main(int argc, char **argv)
{
    (void)argv;
    load_table();
    if (fork() == 0) {
        work(argc > 1);
        return 0;
    }
    if (argc > 1)
        return 0;
    for (int i = 0; i < HELPERS; i++)
        help();
    wait(NULL);
    return 0;
}
