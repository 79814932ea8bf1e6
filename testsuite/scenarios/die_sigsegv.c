// what: the program ends by SIGSEGV right after allocating
// exit: 139
// expect: mark_last_words allocs=30000 bytes=600000 leaked_blocks=1 leaked_bytes=20

#include <signal.h>

#include "scenario.h"

MARK(mark_last_words, 20)

int main(void)
{
    mark_last_words(30000);
    raise(SIGSEGV);
    return 0;
}
