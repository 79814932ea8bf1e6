// Calls all of malloc's family and the operators, on two threads, whichever allocator serves them.
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <map>
#include <string>
#include <thread>

static void *volatile sink;

struct alignas(128) Wide {
    char bytes[200];
};

template <typename Block> static Block *use(Block *block)
{
    sink = block;
    return block;
}

extern "C" __attribute__((noinline)) void every_call()
{
    for (int i = 0; i < 1000; i++) {
        void *block = use(realloc(use(malloc(100 + i)), 5000));
        if (i % 2)
            free(block);
        free(use(calloc(3, 7)));
        free(posix_memalign(&block, 64, 70) == 0 ? use(block) : nullptr);
        free(use(aligned_alloc(64, 128)));
        free(use(memalign(32, 10)));
        free(use(strdup("hello")));
        delete[] use(new int[5]);
        delete use(new Wide);
        std::map<int, std::string> names{{i, std::string(100, 'x')}};
        use(names[i].data());
    }
}

int main()
{
    std::thread(every_call).join();
    every_call();
    return 0;
}
