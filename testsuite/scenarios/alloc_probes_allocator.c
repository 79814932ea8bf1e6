// what: the program looks for other allocators by weak references and by dlsym, and must find none
// exit: 0
// expect: mark_fallback allocs=100 bytes=6000 leaked_blocks=1 leaked_bytes=60

#include <dlfcn.h>

#include "scenario.h"

#define WEAK __attribute__((weak))
WEAK void *mallocx(size_t size, int flags);
WEAK void sdallocx(void *block, size_t size, int flags);
WEAK void *mi_malloc(size_t size);
WEAK void *tc_malloc(size_t size);

MARK(mark_fallback, 60)

int main(void)
{
    CHECK(!mallocx && !sdallocx && !mi_malloc && !tc_malloc);
    CHECK(!dlsym(RTLD_DEFAULT, "dallocx") && !dlsym(RTLD_DEFAULT, "mi_free") &&
          !dlsym(RTLD_DEFAULT, "tc_free"));
    mark_fallback(100);
    puts("ok");
    return 0;
}
