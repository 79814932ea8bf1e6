// what: the executable replaces only plain new and delete, with a header on each block; the array,
// sized and nothrow forms must reach them
// build: -std=c++17 -fsized-deallocation
// exit: 0
// expect: mark_array allocs=100 leaked_blocks=1
// expect: mark_nothrow allocs=100 leaked_blocks=0
// expect: mark_sized allocs=100 leaked_blocks=0
// expect: mark_aligned allocs=100 bytes=6400 leaked_blocks=0 leaked_bytes=0

#include <new>

#include "scenario.h"

enum { HEADER = 16, MAGIC = 0x5a };
static int news, deletes;

NOINLINE void *operator new(size_t size)
{
    char *block = static_cast<char *>(malloc(size + HEADER));
    CHECK(block);
    block[0] = MAGIC;
    news++;
    return block + HEADER;
}

NOINLINE void operator delete(void *payload) noexcept
{
    char *block = static_cast<char *>(payload) - HEADER;
    CHECK(block[0] == MAGIC);
    deletes++;
    free(block);
}

extern "C" {
NOINLINE void mark_array(bool leak)
{
    void *block = operator new[](30);
    KEEP(block);
    if (!leak)
        operator delete[](block);
}

NOINLINE void mark_nothrow()
{
    void *block = operator new(20, std::nothrow);
    KEEP(block);
    operator delete(block, std::nothrow);
}

NOINLINE void mark_sized()
{
    void *block = operator new(10);
    KEEP(block);
    operator delete(block, 10);
}

NOINLINE void mark_aligned()
{
    void *block = operator new (64, std::align_val_t{64});
    KEEP(block);
    operator delete (block, std::align_val_t{64});
}
}

int main()
{
    news = deletes = 0;
    for (int i = 0; i < 100; i++) {
        mark_array(i == 0);
        mark_nothrow();
        mark_sized();
        mark_aligned();
    }
    CHECK(news == 300 && deletes == 299);
    puts("ok");
    return 0;
}
