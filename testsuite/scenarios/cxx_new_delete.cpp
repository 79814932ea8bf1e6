// what: all eight forms of operator new and all twelve forms of operator delete, each block counted
// once
// build: -std=c++17 -fsized-deallocation
// exit: 0
// expect: mark_new allocs=30 bytes=1200 leaked_blocks=1 leaked_bytes=40
// expect: mark_new_array allocs=30 bytes=2400 leaked_blocks=1 leaked_bytes=80
// expect: mark_nothrow allocs=20 bytes=1280 leaked_blocks=2 leaked_bytes=128
// expect: mark_aligned allocs=30 bytes=7680 leaked_blocks=1 leaked_bytes=256
// expect: mark_aligned_array allocs=30 bytes=15360 leaked_blocks=1 leaked_bytes=512
// expect: mark_aligned_nothrow allocs=20 bytes=5120 leaked_blocks=2 leaked_bytes=512
// stack: mark_new main
// stack: mark_aligned_nothrow main

#include <cstdint>
#include <new>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "scenario.h"

constexpr std::align_val_t al{128};

static void *checked(void *p, uintptr_t align)
{
    KEEP(p);
    CHECK(p && (uintptr_t)p % align == 0);
    return p;
}

/* Round 0 leaks; the other rounds cycle through the matching forms of delete. */
extern "C" {
NOINLINE void mark_new(int i)
{
    void *p = checked(operator new(40), 16);
    if (i % 3 == 1)
        operator delete(p);
    else if (i % 3 == 2)
        operator delete(p, 40);
    else if (i)
        operator delete(p, std::nothrow);
    BARRIER();
}
NOINLINE void mark_new_array(int i)
{
    void *p = checked(operator new[](80), 16);
    if (i % 3 == 1)
        operator delete[](p);
    else if (i % 3 == 2)
        operator delete[](p, 80);
    else if (i)
        operator delete[](p, std::nothrow);
    BARRIER();
}
NOINLINE void mark_nothrow(int i)
{
    void *p = checked(operator new(56, std::nothrow), 16);
    void *q = checked(operator new[](72, std::nothrow), 16);
    if (i) {
        operator delete(p);
        operator delete[](q);
    }
    BARRIER();
}
NOINLINE void mark_aligned(int i)
{
    void *p = checked(operator new(256, al), 128);
    if (i % 3 == 1)
        operator delete(p, al);
    else if (i % 3 == 2)
        operator delete(p, 256, al);
    else if (i)
        operator delete(p, al, std::nothrow);
    BARRIER();
}
NOINLINE void mark_aligned_array(int i)
{
    void *p = checked(operator new[](512, al), 128);
    if (i % 3 == 1)
        operator delete[](p, al);
    else if (i % 3 == 2)
        operator delete[](p, 512, al);
    else if (i)
        operator delete[](p, al, std::nothrow);
    BARRIER();
}
NOINLINE void mark_aligned_nothrow(int i)
{
    void *p = checked(operator new(128, al, std::nothrow), 128);
    void *q = checked(operator new[](384, al, std::nothrow), 128);
    if (i) {
        operator delete(p, al);
        operator delete[](q, al);
    }
    BARRIER();
}
}

int main()
{
    for (int i = 0; i < 30; i++) {
        mark_new(i);
        mark_new_array(i);
        mark_aligned(i);
        mark_aligned_array(i);
    }
    for (int i = 0; i < 10; i++) {
        mark_nothrow(i);
        mark_aligned_nothrow(i);
    }
    puts("ok");
    return 0;
}
