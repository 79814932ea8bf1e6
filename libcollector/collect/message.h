/* What `collect` says, always as whole lines on standard error, and how it gives up. */
#pragma once

enum collect_status {
    STATUS_OWN_FAILURE = 125,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
};

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

void message_be_quiet(void);

/* Control characters in a message are shown as `?`. Only say() heeds -q. */
PRINTF_LIKE(1) void say(const char *format, ...);
PRINTF_LIKE(1) void complain(const char *format, ...);
PRINTF_LIKE(1) _Noreturn void fail(const char *format, ...);
PRINTF_LIKE(2) _Noreturn void fail_with(enum collect_status status, const char *format, ...);
