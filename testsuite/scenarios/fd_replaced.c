// what: every descriptor up to 1,023, standard error too, becomes one file of the program's, which
// must stay empty and open
// exit: 0
// expect: mark_after_dup allocs=200000 bytes=6400000 leaked_blocks=1 leaked_bytes=32
// expect: mark_in_child allocs=100 bytes=4800 leaked_blocks=1 leaked_bytes=48

#include <fcntl.h>
#include <sys/stat.h>

#include "scenario.h"

MARK(mark_after_dup, 32)
MARK(mark_in_child, 48)

int main(void)
{
    int file = open("precious", O_RDWR | O_CREAT | O_TRUNC, 0600);
    for (int fd = 2; fd < 1024; fd++)
        CHECK(dup2(file, fd) == fd);
    mark_after_dup(200000);
    IN_CHILD(mark_in_child(100));
    for (int fd = 2; fd < 1024; fd++) {
        struct stat status;
        CHECK(!fstat(fd, &status) && status.st_size == 0 && lseek(fd, 0, SEEK_CUR) == 0);
    }
    puts("ok");
    return 0;
}
