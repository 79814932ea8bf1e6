#include "experiments/base/error.h"

#include <stdarg.h>
#include <stdio.h>

void exp_error_set(struct exp_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}
