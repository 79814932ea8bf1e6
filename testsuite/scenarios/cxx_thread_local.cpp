// what: constructors and destructors of thread_local and static objects allocate and free
// variant: shared_runtime
// variant: static_runtime -static-libstdc++ -static-libgcc
// exit: 0
// expect: mark_member allocs=21 bytes=1890 leaked_blocks=0 leaked_bytes=0
// expect: mark_farewell allocs=42 bytes=672 leaked_blocks=21 leaked_bytes=336

#include <thread>

#include "scenario.h"

extern "C" {
MARK(mark_farewell, 16)

NOINLINE char *mark_member()
{
    char *block = new char[90];
    KEEP(block);
    return block;
}
}

struct Holder {
    char *block = mark_member();
    ~Holder()
    {
        delete[] block;
        mark_farewell(2);
    }
};

static Holder for_the_process;

int main()
{
    for (int i = 0; i < 20; i++)
        std::thread([] {
            thread_local Holder for_the_thread;
            KEEP(for_the_thread.block);
        }).join();
    puts("ok");
    return 0;
}
