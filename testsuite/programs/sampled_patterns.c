/* Allocates known sums in patterns that a periodic or unweighted sampler gets wrong. */
#include <pthread.h>
#include <stdlib.h>

typedef void *block;
static block volatile sink;

#define DEFINE_SITE(name, size)                                \
    __attribute__((noinline)) static block name(block old)     \
    {                                                          \
        return sink = old ? realloc(old, size) : malloc(size); \
    }
/* One round of these three is 4,096 bytes, the mean between samples. */
DEFINE_SITE(tiny, 8)
DEFINE_SITE(small, 88)
DEFINE_SITE(medium, 4000)
DEFINE_SITE(huge, 1000000)
DEFINE_SITE(empty, 0)
DEFINE_SITE(before_growth, 3000)
DEFINE_SITE(after_growth, 1096)
DEFINE_SITE(leaking, 512)

static void *work(void *unused)
{
    for (int i = 0; i < 100000; i++) {
        free(tiny(NULL));
        free(small(NULL));
        free(medium(NULL));
    }
    for (int i = 0; i < 20000; i++) {
        free(after_growth(before_growth(NULL)));
        free(empty(NULL));
        leaking(NULL);
    }
    for (int i = 0; i < 5; i++)
        free(huge(NULL));
    return unused;
}

int main(void)
{
    pthread_t thread;
    work(NULL);
    return pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL);
}
