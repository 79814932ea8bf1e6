#include "experiments/base/quantity.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Absorbs the error of a decimal fraction in binary. */
#define TOLERANCE 1e-6L

struct unit {
    const char *name; /* NULL ends a list */
    long double factor;
};

/* Negative if the text is no quantity. */
static long double scaled(const char *text, long double bare_factor, const struct unit *units)
{
    char *end;
    long double number = strtold(text, &end);
    if (end == text || end != text + strspn(text, "0123456789."))
        return -1;
    end += *end == ' ';
    if (!*end)
        return number * bare_factor;
    while (units->name && strcasecmp(units->name, end) != 0)
        units++;
    return units->name ? number * units->factor : -1;
}

static bool round_to_whole(long double number, uint64_t *value)
{
    if (number < 0 || number > UINT64_MAX)
        return false;
    *value = (uint64_t)number;
    *value += number - *value >= 0.5L;
    return true;
}

bool quantity_parse_id(const char *text, uint64_t *id)
{
    char *end;
    errno = 0;
    *id = strtoull(text, &end, 10);
    return text[0] >= '0' && text[0] <= '9' && !*end && !errno;
}

bool quantity_parse_count(const char *text, uint64_t *count)
{
    static const struct unit units[] = {{"K", 1e3}, {"M", 1e6}, {"G", 1e9}, {"T", 1e12}, {NULL, 0}};
    long double number = scaled(text, 1, units);
    return round_to_whole(number, count) && number - *count < TOLERANCE &&
           *count - number < TOLERANCE;
}

bool quantity_parse_size_in(const char *text, uint64_t unit, uint64_t *bytes)
{
    static const struct unit units[] = {
        {"B", 1},       {"K", 0x1p10},   {"KB", 0x1p10},  {"KiB", 0x1p10}, {"M", 0x1p20},
        {"MB", 0x1p20}, {"MiB", 0x1p20}, {"G", 0x1p30},   {"GB", 0x1p30},  {"GiB", 0x1p30},
        {"T", 0x1p40},  {"TB", 0x1p40},  {"TiB", 0x1p40}, {NULL, 0},
    };
    return round_to_whole(scaled(text, unit, units), bytes);
}

bool quantity_parse_size(const char *text, uint64_t *bytes)
{
    return quantity_parse_size_in(text, 1, bytes);
}

bool quantity_parse_duration(const char *text, uint64_t *nanoseconds)
{
    static const struct unit units[] = {
        {"s", 1e9},  {"ms", 1e6},   {"us", 1e3},   {"ns", 1},
        {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}, {NULL, 0},
    };
    return round_to_whole(scaled(text, 1e9, units), nanoseconds);
}

bool quantity_parse_range(const char *text, quantity_parser *parse, uint64_t *least, uint64_t *most)
{
    const char *dash = strchrnul(text, '-'), *last = *dash ? dash + 1 : text;
    char *first = strndup(text, (size_t)(dash - text));
    *least = 0;
    *most = UINT64_MAX;
    bool valid = first && (*first || *last) && (!*first || parse(first, least)) &&
                 (!*last || parse(last, most)) && *least <= *most;
    free(first);
    return valid;
}
