// what: the program lowers its file size limit, whose signal would kill it, then allocates and
// forks
// lossy: mark_limited mark_child
// exit: 0
// expect: mark_before allocs=10 bytes=240 leaked_blocks=1 leaked_bytes=24
// expect: mark_limited allocs=300000 bytes=9600000 leaked_blocks=1 leaked_bytes=32
// expect: mark_child allocs=100 bytes=4800 leaked_blocks=1 leaked_bytes=48

#include <sys/resource.h>

#include "scenario.h"

MARK(mark_before, 24)
MARK(mark_limited, 32)
MARK(mark_child, 48)

int main(void)
{
    struct rlimit limit = {100, 100};
    mark_before(10);
    CHECK(!setrlimit(RLIMIT_FSIZE, &limit));
    mark_limited(300000);
    IN_CHILD(mark_child(100));
    puts("ok");
    return 0;
}
