#include "libcollector/collect/message.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static bool quiet;

void message_be_quiet(void)
{
    quiet = true;
}

__attribute__((format(printf, 1, 0))) static void print_line(const char *format, va_list arguments)
{
    char line[8192];
    vsnprintf(line, sizeof line, format, arguments);
    for (char *at = line; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7f)
            *at = '?';
    fprintf(stderr, "collect: %s\n", line);
}

#define PRINT_LINE(format)             \
    do {                               \
        va_list arguments;             \
        va_start(arguments, format);   \
        print_line(format, arguments); \
        va_end(arguments);             \
    } while (0)

void say(const char *format, ...)
{
    if (!quiet)
        PRINT_LINE(format);
}

void complain(const char *format, ...)
{
    PRINT_LINE(format);
}

void fail(const char *format, ...)
{
    PRINT_LINE(format);
    exit(STATUS_OWN_FAILURE);
}

void fail_with(enum collect_status status, const char *format, ...)
{
    PRINT_LINE(format);
    exit((int)status);
}
