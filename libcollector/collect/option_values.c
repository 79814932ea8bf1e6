#include "libcollector/collect/option_values.h"

#include "libcollector/collect/units.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct unit {
    const char *suffix;
    uint64_t factor;
};

/* Returns what follows the digits, or NULL. */
static const char *read_count(const char *text, uint64_t *count)
{
    if (!isdigit((unsigned char)*text))
        return NULL;
    char *rest;
    errno = 0;
    *count = strtoull(text, &rest, 10);
    return errno ? NULL : rest;
}

bool parse_count(const char *text, uint64_t *count)
{
    const char *rest = read_count(text, count);
    return rest && !*rest;
}

bool parse_bytes(const char *text, uint64_t *bytes)
{
    static const char prefixes[] = "KMG";
    const char *rest = read_count(text, bytes);
    if (!rest || !*rest)
        return rest != NULL;
    const char *prefix = strchr(prefixes, toupper((unsigned char)*rest));
    if (!prefix || (rest[1] && strcasecmp(rest + 1, "B") != 0 && strcasecmp(rest + 1, "iB") != 0))
        return false;
    return !__builtin_mul_overflow(*bytes, UINT64_C(1024) << 10 * (prefix - prefixes), bytes);
}

static bool parse_with_units(const char *text, const struct unit *units, uint64_t *value)
{
    char *rest;
    double number = strtod(text, &rest);
    if (rest == text || rest != text + strspn(text, "0123456789."))
        return false;
    for (const struct unit *unit = units; unit->suffix; unit++) {
        double scaled = number * (double)unit->factor + 0.5;
        if (strcmp(rest, unit->suffix) == 0 && scaled < 0x1p62) {
            *value = (uint64_t)scaled;
            return true;
        }
    }
    return false;
}

bool parse_decimal(const char *text, uint64_t unit, uint64_t *value)
{
    return parse_with_units(text, (struct unit[]){{"", unit}, {NULL, 0}}, value);
}

bool parse_duration(const char *text, uint64_t *nanoseconds)
{
    static const struct unit units[] = {{"", SECOND},         {"s", SECOND},
                                        {"ms", MILLISECOND},  {"m", 60 * SECOND},
                                        {"h", 3600 * SECOND}, {NULL, 0}};
    return parse_with_units(text, units, nanoseconds);
}

static int signal_named(const char *name)
{
    uint64_t count = 0;
    if (parse_count(name, &count))
        return count < NSIG ? (int)count : 0;
    if (strncasecmp(name, "SIG", 3) == 0)
        name += 3;
    if (strncasecmp(name, "RTMIN", 5) == 0 &&
        (!name[5] || (name[5] == '+' && parse_count(name + 6, &count) && count < NSIG)))
        return SIGRTMIN + (int)count;
    if (strncasecmp(name, "RTMAX", 5) == 0 &&
        (!name[5] || (name[5] == '-' && parse_count(name + 6, &count) && count < NSIG)))
        return SIGRTMAX - (int)count >= SIGRTMIN ? SIGRTMAX - (int)count : 0;
    for (int number = 1; number <= SIGSYS; number++)
        if (strcasecmp(name, sigabbrev_np(number)) == 0)
            return number;
    return 0;
}

bool parse_signal(const char *text, int *number)
{
    static const int unusable[] = {SIGKILL, SIGSTOP, SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    *number = signal_named(text);
    for (size_t i = 0; i < sizeof unusable / sizeof *unusable; i++)
        if (*number == unusable[i])
            return false;
    return (*number >= 1 && *number <= SIGSYS) || (*number >= SIGRTMIN && *number <= SIGRTMAX);
}
