// what: 120 generations of children, more than a file name can spell out
// exit: 0
// expect: mark_generation allocs=240 bytes=4800 leaked_blocks=120 leaked_bytes=2400

#include "scenario.h"

MARK(mark_generation, 20)

int main(void)
{
    for (int generation = 0; generation < 120; generation++) {
        pid_t child = fork();
        if (child) {
            await_success(child);
            return 0;
        }
        mark_generation(2);
    }
    puts("ok");
    return 0;
}
