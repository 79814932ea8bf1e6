/* A library for process.c. Its data holds the only pointer to a table. */
#include "cases.h"

static void **volatile table;

void fill(void)
{
    table = block_of(4 * sizeof *table);
    table[3] = block_of(333);
}
