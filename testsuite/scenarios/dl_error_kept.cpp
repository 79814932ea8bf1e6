// what: dlerror has nothing to say at the start, and keeps its message across the first use of each
// entry point
// exit: 0
// expect: mark_first_uses allocs=3 bytes=192 leaked_blocks=0 leaked_bytes=0

#include <dlfcn.h>
#include <malloc.h>
#include <sys/mman.h>

#include "scenario.h"

extern "C" NOINLINE void mark_first_uses()
{
    void *blocks[] = {memalign(64, 64), valloc(64), operator new[](64)};
    KEEP(blocks);
    free(blocks[0]);
    free(blocks[1]);
    operator delete[](blocks[2]);
    munmap(mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
}

int main()
{
    CHECK(!dlerror() && !dlopen("./no-such-plugin.so", RTLD_NOW));
    mark_first_uses();
    IN_CHILD(BARRIER());
    const char *message = dlerror();
    CHECK(message && strstr(message, "no-such-plugin.so") && !dlerror());
    puts("ok");
    return 0;
}
