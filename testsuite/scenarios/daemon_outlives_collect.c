// what: a daemon does most of its work, forks and execs only after the first process and collect
// have ended
// await: daemon-done
// racy: yes
// exit: 0
// expect: mark_early allocs=20000 bytes=480000 leaked_blocks=1 leaked_bytes=24
// expect: mark_late allocs=200000 bytes=6400000 leaked_blocks=1 leaked_bytes=32
// expect: mark_late_child allocs=100 bytes=4800 leaked_blocks=1 leaked_bytes=48
// expect: mark_after_exec allocs=10 bytes=560 leaked_blocks=1 leaked_bytes=56

#include <fcntl.h>

#include "scenario.h"

MARK(mark_early, 24)
MARK(mark_late, 32)
MARK(mark_late_child, 48)
MARK(mark_after_exec, 56)

int main(int argc, char **argv)
{
    if (argc > 1) {
        mark_after_exec(10);
        return creat("daemon-done", 0600) < 0;
    }
    CHECK(!daemon(1, 0));
    alarm(30);
    mark_early(20000);
    while (access("launcher-ended", F_OK))
        usleep(1000);
    mark_late(200000);
    IN_CHILD(mark_late_child(100));
    execl(argv[0], argv[0], "again", (char *)NULL);
    return 1;
}
