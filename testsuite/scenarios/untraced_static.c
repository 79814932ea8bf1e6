// what: a statically linked program, into which nothing can be preloaded
// variant: fixed -static
// variant: pie -static-pie
// exit: 0
// warn: static
// says: static

#include "scenario.h"

MARK(mark_unseen, 10)

int main(void)
{
    mark_unseen(10);
    puts("ok");
    return 0;
}
