/* The least that any sampler in a preloaded library must do: count each request's bytes, and ask
 * at each free whether the block is a sample. It never takes one. */
#include <stddef.h>
#include <stdint.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void __libc_free(void *);

static __thread __attribute__((tls_model("initial-exec"))) volatile uint64_t requested;
static volatile uint8_t samples[4096];

static inline void *look_up(void *block)
{
    return samples[(uintptr_t)block / 16 % sizeof samples] ? NULL : block;
}

void *malloc(size_t size)
{
    requested += size;
    return __libc_malloc(size);
}
void *calloc(size_t count, size_t size)
{
    requested += count * size;
    return __libc_calloc(count, size);
}
void *realloc(void *old, size_t size)
{
    requested += size;
    return __libc_realloc(look_up(old), size);
}
void free(void *block)
{
    __libc_free(look_up(block));
}
