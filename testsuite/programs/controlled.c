/* Runs the steps that its arguments name. Each phase allocates 10 blocks of its own size. */
#include "testsuite/programs/waiting.h"

#include <heapledger/heapledger.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static void

enum { COUNT = 10 };
static void *volatile blocks[COUNT];

#define DEFINE_PHASE(name, size)        \
    STEP name(void)                     \
    {                                   \
        for (int i = 0; i < COUNT; i++) \
            blocks[i] = malloc(size);   \
    }
DEFINE_PHASE(first, 100)
DEFINE_PHASE(second, 200)
DEFINE_PHASE(third, 300)

STEP release(void)
{
    for (int i = 0; i < COUNT; i++)
        free(blocks[i]);
}

STEP grow(void)
{
    for (int i = 0; i < COUNT; i++)
        blocks[i] = realloc(blocks[i], 5000);
}

STEP flood(void)
{
    for (int i = 0; i < 200000; i++) {
        void *volatile block = malloc(16);
        free(block);
    }
}

STEP carve(void)
{
    char *arena = blocks[0] = malloc(1000);
    for (size_t i = 0; i < COUNT; i++)
        heapledger_pool_alloc(arena + i * 50, 50);
    for (size_t i = 3; i < COUNT; i++)
        heapledger_pool_free(arena + i * 50);
}

STEP report_for_runtime(void)
{
    static char objects[2];
    __collector_heap_record(HEAPLEDGER_RECORD_ALLOC, 70, objects);
    __collector_heap_record(HEAPLEDGER_RECORD_ALLOC, 7, objects + 1);
    __collector_heap_record(HEAPLEDGER_RECORD_FREE, 70, objects);
    blocks[0] = NULL;
}

STEP map_ranges(void)
{
    static char range[3000];
    __collector_heap_record(HEAPLEDGER_RECORD_MAP | HEAPLEDGER_RECORD_POOL, 3000, range);
    __collector_heap_record(HEAPLEDGER_RECORD_MAP, 500, range);
    __collector_heap_record(HEAPLEDGER_RECORD_UNMAP | HEAPLEDGER_RECORD_POOL, 1000, range);
    blocks[0] = NULL;
}

STEP mark(void)
{
    collector_sample("<half> & way");
}

STEP signal_self(void)
{
    raise(SIGUSR1);
}

static const struct {
    const char *name;
    void (*run)(void);
} steps[] = {
    {"first", first},
    {"second", second},
    {"third", third},
    {"release", release},
    {"grow", grow},
    {"flood", flood},
    {"carve", carve},
    {"runtime", report_for_runtime},
    {"ranges", map_ranges},
    {"mark", mark},
    {"signal", signal_self},
    {"pause", collector_pause},
    {"resume", collector_resume},
    {"terminate", collector_terminate_expt},
};

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "exec") == 0)
            execv(argv[0], argv + i);
        if (strncmp(argv[i], "wait:", 5) == 0)
            wait_for(argv[i] + 5);
        for (size_t j = 0; j < sizeof steps / sizeof *steps; j++)
            if (strcmp(argv[i], steps[j].name) == 0)
                steps[j].run();
    }
    return write(STDOUT_FILENO, "done\n", 5) != 5;
}
