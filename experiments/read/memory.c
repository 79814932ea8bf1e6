#include "experiments/read/memory.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void mem_exhausted(void)
{
    fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
    _exit(2);
}

static void *checked(void *block)
{
    if (!block)
        mem_exhausted();
    return block;
}

void *mem_zeroed(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *mem_resize(void *block, size_t count, size_t size)
{
    return checked(reallocarray(block, count ? count : 1, size));
}

char *mem_string(const char *string)
{
    return checked(strdup(string));
}

char *mem_substring(const char *string, size_t length)
{
    return checked(strndup(string, length));
}

char *mem_vformat(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        mem_exhausted();
    return text;
}

char *mem_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = mem_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void *mem_grow(void *array, size_t count, size_t size)
{
    /* The capacity is never stored: it is the next power of two. */
    if ((count & (count - 1)) == 0)
        array = mem_resize(array, count ? count * 2 : 1, size);
    memset((char *)array + count * size, 0, size);
    return array;
}

void string_list_add(struct string_list *list, const char *string)
{
    *MEM_APPEND(list->items, list->count) = mem_string(string);
}

void string_list_clear(struct string_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct string_list){0};
}
