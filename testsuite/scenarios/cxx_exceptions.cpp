// what: allocation before a throw, in destructors run by unwinding, and in a catch block that
// rethrows
// exit: 0
// expect: mark_resource allocs=600 bytes=38400 leaked_blocks=0 leaked_bytes=0
// expect: mark_unwinding allocs=600 bytes=9600 leaked_blocks=0 leaked_bytes=0
// expect: mark_in_catch allocs=200 bytes=5600 leaked_blocks=200 leaked_bytes=5600
// stack: mark_resource nest relay main
// stack: mark_unwinding nest relay main
// stack: mark_in_catch relay main

/* GCC moves the landing pads into nest.cold and relay.cold, which are parts of nest and relay. */

#include <stdexcept>
#include <stdio.h>
#include <stdlib.h>
#include <string>
#include <unistd.h>

#include "scenario.h"

extern "C" {
NOINLINE char *mark_resource()
{
    char *p = new char[64];
    KEEP(p);
    return p;
}
NOINLINE void mark_unwinding()
{
    char *p = new char[16];
    KEEP(p);
    delete[] p;
    BARRIER();
}
NOINLINE void mark_in_catch()
{
    char *p = new char[28];
    KEEP(p);
}
}

struct Guard {
    char *block = mark_resource();
    ~Guard()
    {
        delete[] block;
        mark_unwinding();
        BARRIER();
    }
};

extern "C" {
NOINLINE void nest(int depth)
{
    Guard guard;
    if (depth == 0)
        throw std::runtime_error("a message too long for the small-string buffer");
    if (depth > 0)
        nest(depth - 1);
}

NOINLINE void relay()
{
    try {
        nest(2);
    } catch (...) {
        mark_in_catch();
        throw;
    }
}
}

int main()
{
    int caught = 0;
    for (int i = 0; i < 200; i++) {
        try {
            relay();
        } catch (const std::runtime_error &e) {
            caught += std::string(e.what()).size() == 46;
        }
    }
    CHECK(caught == 200);
    puts("ok");
    return 0;
}
