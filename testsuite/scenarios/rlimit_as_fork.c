// what: with not one page of address space left, the program allocates from new stacks, forks, and
// the child allocates
// lossy: mark_child
// exit: 0
// expect: mark_squeezed allocs=100000 bytes=3200000 leaked_blocks=100 leaked_bytes=3200
// expect: mark_child allocs=100 bytes=4800 leaked_blocks=1 leaked_bytes=48

#include <sys/mman.h>
#include <sys/resource.h>

#include "scenario.h"

MARK(mark_squeezed, 32)
MARK(mark_child, 48)

NOINLINE void descend(int depth)
{
    mark_squeezed(1000);
    if (depth > 1)
        descend(depth - 1);
    BARRIER();
}

int main(void)
{
    struct rlimit limit = {256 << 20, 256 << 20};
    puts("ok"); /* leaves room in the heap */
    CHECK(!setrlimit(RLIMIT_AS, &limit));
    for (size_t size = 64 << 20; size >= 4096; size /= 2)
        while (mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
            continue;
    descend(100);
    IN_CHILD(mark_child(100));
    return 0;
}
