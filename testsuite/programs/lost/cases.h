/* What the programs of many cases share. The first argument names the case to run.
 * test_lost_valgrind.py finds its cases by their CASE() entries. There, one whose name starts with
 * keep_ loses nothing; every other loses something. */
#pragma once
#include "testsuite/scenarios/scenario.h"

struct named_case {
    const char *name;
    void (*run)(void);
};

/* clang-format off */
#define CASE(function) {#function, function}
/* clang-format on */

#define MAIN(cases)                                           \
    int main(int argc, char **argv)                           \
    {                                                         \
        CHECK(argc == 2);                                     \
        size_t index = 0;                                     \
        while (strcmp((cases)[index].name, argv[1]) != 0)     \
            CHECK(++index < sizeof(cases) / sizeof *(cases)); \
        (cases)[index].run();                                 \
        return 0;                                             \
    }

/* A block of zeros that the compiler cannot remove. */
static inline void *block_of(size_t size)
{
    void *block = calloc(1, size);
    CHECK(block);
    KEEP(block);
    return block;
}

/* Frames that are still live at the end may have unwritten slots. This clears what earlier calls
 * left where those frames will lie. */
static NOINLINE __attribute__((unused)) void wipe_stack(void)
{
    char area[16384];
    memset(area, 0, sizeof area);
    KEEP(area);
}

/* Loses a block. Its address stays in no register, since a second allocation follows. */
static NOINLINE __attribute__((unused)) void lose(size_t size)
{
    block_of(size);
    free(block_of(1));
}
