// what: linked with jemalloc, which also supplies its own operator new and delete; the blocks must
// still come from it
// build: -std=c++17 -fsized-deallocation -ljemalloc
// needs: libjemalloc.so
// exit: 0
// expect: mark_malloc allocs=200 bytes=12800 leaked_blocks=0 leaked_bytes=0
// expect: mark_realloc allocs=200 bytes=100000 leaked_blocks=2 leaked_bytes=1000
// expect: mark_calloc allocs=200 bytes=1600 leaked_blocks=2 leaked_bytes=16
// expect: mark_memalign allocs=200 bytes=25600 leaked_blocks=2 leaked_bytes=256
// expect: mark_strdup allocs=200 bytes=1200 leaked_blocks=2 leaked_bytes=12
// expect: mark_new allocs=200 bytes=9600 leaked_blocks=2 leaked_bytes=96
// stack: mark_malloc main
// stack: mark_new main

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenario.h"

extern "C" int mallctl(const char *, void *, size_t *, void *, size_t);

static bool owned(void *p)
{
    unsigned arena;
    size_t size = sizeof arena;
    return mallctl("arenas.lookup", &arena, &size, &p, sizeof p) == 0;
}

struct Node {
    char data[48];
};
static const char *volatile text = "hello";

extern "C" {
NOINLINE void *mark_malloc()
{
    void *p = malloc(64);
    KEEP(p);
    return p;
}
NOINLINE void *mark_realloc(void *p)
{
    p = realloc(p, 500);
    KEEP(p);
    return p;
}
NOINLINE void *mark_calloc()
{
    void *p = calloc(1, 8);
    KEEP(p);
    return p;
}
NOINLINE void *mark_memalign()
{
    void *p;
    CHECK(!posix_memalign(&p, 128, 128));
    KEEP(p);
    return p;
}
NOINLINE void *mark_strdup()
{
    void *p = strdup(text);
    KEEP(p);
    return p;
}
NOINLINE Node *mark_new()
{
    Node *p = new Node;
    KEEP(p);
    return p;
}
}

int main()
{
    for (int i = 0; i < 200; i++) {
        void *blocks[] = {mark_realloc(mark_malloc()), mark_calloc(), mark_memalign(),
                          mark_strdup()};
        Node *node = mark_new();
        for (void *p : blocks)
            CHECK(p && owned(p));
        CHECK(owned(node) && *(long *)blocks[1] == 0 && (uintptr_t)blocks[2] % 128 == 0);
        if (i % 100 == 0)
            continue;
        for (void *p : blocks)
            free(p);
        delete node;
    }
    puts("ok");
    return 0;
}
