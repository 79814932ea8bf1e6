// what: a plug-in opened with RTLD_DEEPBIND calls libc's malloc directly; blocks cross in both
// directions
// lib: yes
// exit: 0
// expect: mark_host allocs=100 bytes=3000 leaked_blocks=1 leaked_bytes=30
// warn: RTLD_DEEPBIND
// says: RTLD_DEEPBIND

#include <dlfcn.h>

#include "scenario.h"

#ifdef LIB
void *exchange(void *block)
{
    free(block);
    return malloc(500);
}
#else
MARK(mark_host, 30)

int main(void)
{
    void *(*exchange)(void *) =
        dlsym(dlopen("./libdl_deepbind.so", RTLD_NOW | RTLD_DEEPBIND), "exchange");
    CHECK(exchange);
    for (int i = 0; i < 100; i++)
        free(exchange(malloc(500)));
    mark_host(100);
    puts("ok");
    return 0;
}
#endif
