/* Makes every kind of line in the log of glibc's mtrace(). */
#include <mcheck.h>
#include <stdlib.h>
#include <string.h>

static void *volatile kept;
static volatile size_t too_much = (size_t)1 << 60;

__attribute__((noinline)) static void leak_thrice(void)
{
    for (int i = 0; i < 3; i++)
        kept = malloc(100); /* the leak */
}

int main(void)
{
    void *early = kept = malloc(1);
    mtrace();
    free(early);
    leak_thrice();
    kept = malloc(too_much);
    kept = calloc(4, 8);
    kept = realloc(kept, 5000);
    kept = realloc(kept, too_much);
    kept = strdup("six b");
    kept = malloc(77);
    free(kept);
    muntrace();
    return 0;
}
