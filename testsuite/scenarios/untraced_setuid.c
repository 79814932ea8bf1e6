// what: a set-uid program, whose loader ignores LD_PRELOAD
// needs: root
// setuid: 65534
// exit: 0
// warn: set-uid
// says: set-uid

#include "scenario.h"

MARK(mark_unseen, 10)

int main(void)
{
    mark_unseen(10);
    CHECK(geteuid() == 65534);
    puts("ok");
    return 0;
}
