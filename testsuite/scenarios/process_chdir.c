// what: the program moves into a folder and removes it, sets a umask of 777, then allocates, forks
// and execs
// exit: 0
// expect: mark_elsewhere allocs=200000 bytes=6400000 leaked_blocks=1 leaked_bytes=32
// expect: mark_child allocs=100 bytes=4800 leaked_blocks=1 leaked_bytes=48
// expect: mark_after_exec allocs=10 bytes=560 leaked_blocks=1 leaked_bytes=56

#include <sys/stat.h>

#include "scenario.h"

MARK(mark_elsewhere, 32)
MARK(mark_child, 48)
MARK(mark_after_exec, 56)

int main(int argc, char **argv)
{
    if (argc > 1) {
        mark_after_exec(10);
        puts("ok");
        return 0;
    }
    CHECK(!mkdir("gone", 0700) && !chdir("gone") && !rmdir("../gone"));
    umask(0777);
    mark_elsewhere(200000);
    IN_CHILD(mark_child(100));
    execl(own_path(), argv[0], "again", (char *)NULL);
    return 1;
}
