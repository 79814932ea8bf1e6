/* Failures travel up as one line of text that names the file and the cause. */
#pragma once

#include <stdbool.h>

struct exp_error {
    char message[1024];
};

void exp_error_set(struct exp_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Sets the message and is false, for `return exp_fail(...)`. `%m` is errno's text. */
#define exp_fail(error, ...)               \
    ({                                     \
        exp_error_set(error, __VA_ARGS__); \
        false;                             \
    })
