// what: the tree's peak is the parent's block with that of the first child; children that were
// killed or have ended no longer count
// exit: 0
// expect: mark_parent allocs=1 peak_bytes=10000000
// expect: mark_killed_child allocs=1 leaked_bytes=15000000 peak_bytes=0
// expect: mark_largest_child allocs=1 leaked_bytes=20000000 peak_bytes=20000000
// expect: mark_last_child allocs=1 leaked_bytes=18000000 peak_bytes=0

#include <signal.h>

#include "scenario.h"

MARK(mark_parent, 10000000)
MARK(mark_killed_child, 15000000)
MARK(mark_largest_child, 20000000)
MARK(mark_last_child, 18000000)

int main(void)
{
    int status;
    mark_parent(1);
    if (fork() == 0) {
        mark_killed_child(1);
        raise(SIGKILL);
    }
    CHECK(wait(&status) > 0 && WIFSIGNALED(status));
    IN_CHILD(mark_largest_child(1));
    IN_CHILD(mark_last_child(1));
    puts("ok");
    return 0;
}
