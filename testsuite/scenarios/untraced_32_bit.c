// what: a 32-bit program, whose loader would complain about a 64-bit library
// variant: i386 -m32
// needs: libgcc_s.so
// exit: 0
// warn: 32-bit
// says: 32-bit

#include "scenario.h"

MARK(mark_unseen, 10)

int main(void)
{
    mark_unseen(10);
    puts("ok");
    return 0;
}
