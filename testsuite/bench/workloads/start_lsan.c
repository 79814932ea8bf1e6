/* A preloaded LeakSanitizer starts at the first malloc, and crashes if a program calls another of
 * the functions that it wraps before that. */
#include <stdlib.h>

static __attribute__((constructor)) void start(void)
{
    void *volatile block = malloc(1);
    free(block);
}
