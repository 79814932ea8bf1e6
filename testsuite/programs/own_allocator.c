/* An allocator whose functions start with `own_`, and its callers in the same file. Its code is so
 * simple that the compiler lets them keep values in scratch registers across the calls. */
#include <stddef.h>
#include <stdio.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#ifndef WIDTH
#define WIDTH 16
#endif
#ifndef VISIBILITY
#define VISIBILITY
#endif

static _Alignas(16) char arena[1 << 20];
static size_t used;
static void *volatile last_freed;

VISIBILITY NOINLINE void *own_malloc(size_t size)
{
    used += (size + 15) & -16UL;
    return arena + used - ((size + 15) & -16UL);
}

/* One layer calls the other, and hands out another address. */
VISIBILITY NOINLINE void *own_calloc(size_t count, size_t size)
{
    return (char *)own_malloc(count * size + 16) + 16;
}

VISIBILITY NOINLINE void own_free(void *block)
{
    last_freed = block;
}

typedef double lanes __attribute__((vector_size(WIDTH)));

/* 200 calls for 13,000 bytes, of which 50 for 5,000 stay. */
NOINLINE static ssize_t use_own(void)
{
    static volatile long one = 1;
    long step = one, a = 0, b = 0, c = 0, d = 0, e = 0, f = 0, g = 0, h = 0;
    lanes wide = {0}, increase = wide + (double)step;
    for (long i = 0; i < 100; i += step) {
        void *block = own_malloc((size_t)(100 * step));
        a += i, b += a, c += b, d += c, e += d, f += e, g += f, h += g;
        wide += increase;
        if (i % 2)
            own_free(block);
        own_free(own_calloc((size_t)(3 * step), (size_t)(10 * step)));
    }
    static char line[256];
    return write(1, line,
                 (size_t)sprintf(line, "%ld %ld %ld %ld %ld %ld %ld %ld %g\n", a, b, c, d, e, f, g,
                                 h, wide[WIDTH / sizeof(double) - 1]));
}

#ifdef AS_CONSTRUCTOR
__attribute__((constructor))
#endif
void run(void)
{
    use_own();
    __asm__ volatile("");
}

int main(void)
{
    run();
    return 0;
}
