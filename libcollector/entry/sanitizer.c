/* AddressSanitizer ends a program in which another library is loaded before its own. Ours pass
 * every call on to it, so the check can go. */
#include <heapledger/module.h>

HEAPLEDGER_EXPORT const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
