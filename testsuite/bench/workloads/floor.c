/* The least that any tracer must do, as a preloadable library: per call, read the clock and store
 * one 48-byte record in a buffer that stays in cache. No stack, no file. */
#include <stddef.h>
#include <stdint.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void __libc_free(void *);

struct record {
    uint64_t kind, time, stack, size, address, old_address;
};

static __thread __attribute__((tls_model("initial-exec"))) struct {
    uint8_t next;
    volatile struct record slots[256];
} ring;

static inline void *note(uint64_t kind, size_t size, void *address, void *old)
{
    ring.slots[ring.next++] =
        (struct record){kind, __builtin_ia32_rdtsc(), 0, size, (uintptr_t)address, (uintptr_t)old};
    return address;
}

void *malloc(size_t size)
{
    return note(0, size, __libc_malloc(size), NULL);
}
void *calloc(size_t count, size_t size)
{
    return note(0, count * size, __libc_calloc(count, size), NULL);
}
void *realloc(void *old, size_t size)
{
    return note(2, size, __libc_realloc(old, size), old);
}
void free(void *block)
{
    __libc_free(block ? note(1, 0, block, NULL) : NULL);
}
