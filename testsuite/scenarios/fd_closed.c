// what: the program keeps closing every descriptor above 2, and each open must still return 3
// exit: 0
// expect: mark_after_close allocs=200000 bytes=6400000 leaked_blocks=20 leaked_bytes=640

#include <fcntl.h>

#include "scenario.h"

MARK(mark_after_close, 32)

int main(void)
{
    for (int i = 0; i < 20; i++) {
        closefrom(3);
        mark_after_close(10000);
        CHECK(open("/dev/null", O_RDONLY) == 3);
    }
    puts("ok");
    return 0;
}
