/* Allocation for both commands; release everything with free(). None of it returns NULL. When
 * memory is out, the thread's innermost mem_try gives up; without one, the program says so and ends
 * with status 2. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* False if memory ran out during `work`, which was then left where it stood: what it held is lost,
 * and what it was changing must not be used again. */
bool mem_try(void (*work)(void *context), void *context);
_Noreturn void mem_exhausted(void);

void *mem_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *mem_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
/* Gives the start of a large block back to the system, before the rest is freed. Its contents are
 * lost. */
void mem_discard(void *block, size_t size);
char *mem_string(const char *string) __attribute__((returns_nonnull));
char *mem_substring(const char *string, size_t length) __attribute__((returns_nonnull));
char *mem_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *mem_vformat(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

/* Makes room for, and zeroes, element `count` of an array that only this function allocates. */
static inline void *mem_grow(void *array, size_t count, size_t size)
{
    /* The capacity is never stored: it is the next power of two. */
    if ((count & (count - 1)) == 0)
        array = mem_resize(array, count ? count * 2 : 1, size);
    memset((char *)array + count * size, 0, size);
    return array;
}

/* Adds a zeroed element to an array that starts as NULL and 0, and gives its address. */
#define MEM_APPEND(array, count) \
    ((array) = mem_grow((array), (count), sizeof(__typeof__(*(array)))), &(array)[(count)++])

/* Owns copies of its strings. Starts zeroed. */
struct string_list {
    char **items;
    size_t count;
};

void string_list_add(struct string_list *list, const char *string);
void string_list_clear(struct string_list *list);
