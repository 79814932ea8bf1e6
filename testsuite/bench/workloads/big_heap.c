/* Builds a heap that a global holds, sets a marker, and prints the marker's seconds.
 * Usage: big_heap chain|random|plain BYTES; or big_heap list NODES, which sets no marker. */
#include <heapledger/heapledger.h>
#include <time.h>

#include "testsuite/scenarios/scenario.h"

enum { NODE_WORDS = 8, NODE_SIZE = NODE_WORDS * sizeof(void *), PLAIN_SIZE = 64 << 10 };

static void *volatile root;

/* Each block's first word points to the one before; the rest is text. */
static void chain(size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++) {
        void **block = malloc(size);
        CHECK(block);
        memset(block, 'x', size);
        *block = root;
        root = block;
    }
}

static void link_at_random(size_t count)
{
    void ***nodes = malloc(count * sizeof *nodes);
    CHECK(nodes);
    void **node = root;
    for (size_t i = 0; i < count; i++, node = *node)
        nodes[i] = node;
    for (size_t i = 0; i < count; i++)
        for (int word = 1; word < NODE_WORDS; word++)
            nodes[i][word] = nodes[lrand48() % count];
    free(nodes);
}

static double now(void)
{
    struct timespec time;
    CHECK(!clock_gettime(CLOCK_MONOTONIC, &time));
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    const char *shape = argv[1];
    size_t amount = atol(argv[2]);
    if (!strcmp(shape, "list")) {
        chain(amount, 24);
        return 0;
    }
    size_t size = strcmp(shape, "plain") ? NODE_SIZE : PLAIN_SIZE;
    chain(amount / size, size);
    if (!strcmp(shape, "random"))
        link_at_random(amount / size);

    double start = now();
    collector_sample("built");
    printf("%f\n", now() - start);
    return 0;
}
