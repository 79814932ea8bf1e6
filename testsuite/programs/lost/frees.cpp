// Wrong frees, and right ones that might pass for wrong. Build with -O0.
#include <new>

#include "cases.h"

namespace
{

void *volatile kept;

NOINLINE void *make(size_t size)
{
    return kept = malloc(size);
}

NOINLINE void release(void *block)
{
    free(block); // NOLINT(clang-analyzer-unix.Malloc)
}

NOINLINE void release_again(void *block)
{
    free(block); // NOLINT(clang-analyzer-unix.Malloc)
}

void twice()
{
    release(make(7));
    void *block = make(100);
    release(block);
    release_again(block); // NOLINT(clang-analyzer-unix.Malloc)
}

// glibc notices only a block that it has at hand.
void twice_unnoticed()
{
    void *blocks[9];
    for (void *&block : blocks)
        block = make(24);
    for (void *block : blocks)
        release(block);
    release_again(blocks[7]);
}

void twice_in_a_child()
{
    void *inherited = make(100);
    pid_t child = fork();
    if (child == 0) {
        release(inherited);
        release_again(inherited); // NOLINT(clang-analyzer-unix.Malloc)
        _exit(0);
    }
    CHECK(waitpid(child, nullptr, 0) == child);
}

void once_in_each_process()
{
    void *inherited = make(100);
    IN_CHILD(release(inherited));
    release(inherited);
}

void inside_a_block()
{
    release(static_cast<char *>(make(100)) + 24);
}

void never_allocated()
{
    static long numbers[8];
    release(&numbers[1]);
}

// NOLINTBEGIN(clang-analyzer-unix.MismatchedDeallocator)
void mismatched()
{
    for (int i = 0; i < 5; i++)
        delete static_cast<int *>(kept = new int[10]);
    delete[] static_cast<int *>(kept = new int);
    delete static_cast<char *>(make(9));
    release(kept = new int);
    release(realloc(kept = new int[2], 100));
}
// NOLINTEND(clang-analyzer-unix.MismatchedDeallocator)

struct alignas(128) Wide {
    char bytes[128];
};

void matched()
{
    delete new int;
    delete[] new int[10];
    delete new (std::nothrow) int;
    delete[] new (std::nothrow) int[10];
    delete new Wide;
    delete[] new Wide[3];
    delete[] new (std::nothrow) Wide[3];
    release(realloc(strdup("text"), 100));
    release(aligned_alloc(64, 64));
}

const named_case cases[] = {
    CASE(twice),          CASE(twice_unnoticed), CASE(twice_in_a_child), CASE(once_in_each_process),
    CASE(inside_a_block), CASE(never_allocated), CASE(mismatched),       CASE(matched),
};

} // namespace

MAIN(cases)
