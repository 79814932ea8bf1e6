#include "experiments/base/memory.h"

#include <errno.h>
#include <malloc.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static _Thread_local sigjmp_buf *way_out;

bool mem_try(void (*work)(void *context), void *context)
{
    sigjmp_buf here, *outer = way_out;
    if (sigsetjmp(here, true)) {
        way_out = outer;
        return false;
    }
    way_out = &here;
    work(context);
    way_out = outer;
    return true;
}

void mem_exhausted(void)
{
    if (way_out)
        siglongjmp(*way_out, 1);
    fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
    _exit(2);
}

static void *checked(void *block)
{
    if (!block)
        mem_exhausted();
    return block;
}

/* Large arrays and tables would otherwise miss the TLB on nearly every access. */
static void *on_huge_pages(void *block, size_t size)
{
    enum { LARGE = 3 << 20 };
    if (size < LARGE)
        return block;
    size_t lead = (uintptr_t)block % (size_t)getpagesize();
    madvise((void *)((uintptr_t)block - lead), lead + malloc_usable_size(block), MADV_HUGEPAGE);
    return block;
}

void *mem_zeroed(size_t count, size_t size)
{
    return on_huge_pages(checked(calloc(count ? count : 1, size)), count * size);
}

void *mem_resize(void *block, size_t count, size_t size)
{
    return on_huge_pages(checked(reallocarray(block, count ? count : 1, size)), count * size);
}

void mem_discard(void *block, size_t size)
{
    enum { HUGE_PAGE = 2 << 20 }; /* to split one would free nothing */
    size_t lead = -(uintptr_t)block % HUGE_PAGE;
    if (size >= lead + HUGE_PAGE)
        madvise((char *)block + lead, (size - lead) / HUGE_PAGE * HUGE_PAGE, MADV_DONTNEED);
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
