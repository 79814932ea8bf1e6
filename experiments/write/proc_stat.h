/* The text of a /proc/PID/stat. Hook-safe. */
#pragma once

#include <stdint.h>
#include <string.h>

/* As proc(5) numbers them. */
enum stat_field {
    STAT_STATE = 3,
    STAT_THREADS = 20,
    STAT_BIRTH = 22,
    STAT_MAPPED = 23,
    STAT_ENVIRONMENT_END = 51,
    STAT_WAIT_STATUS = 52,
};

/* Where the field starts, or NULL if the text ends before it. */
static inline const char *stat_field_in(const char *text, enum stat_field field)
{
    /* The second field is the name, which may hold anything. */
    const char *at = strrchr(text, ')');
    for (unsigned passed = 2; at && passed < field; passed++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : NULL;
}

/* 0 if it is missing. */
static inline uint64_t stat_number_in(const char *text, enum stat_field field)
{
    uint64_t number = 0;
    for (const char *at = stat_field_in(text, field); at && *at >= '0' && *at <= '9'; at++)
        number = number * 10 + (uint64_t)(*at - '0');
    return number;
}
