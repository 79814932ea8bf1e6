#include "analyzer/support/quantity.h"

#include "experiments/read/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct unit {
    const char *name; /* NULL ends a list */
    long double factor;
};

static bool parse_with_unit(const char *text, const struct unit *units, uint64_t *value)
{
    char *end;
    long double number = strtold(text, &end);
    if (end == text || end != text + strspn(text, "0123456789."))
        return false;
    end += *end == ' ';
    while (units->name && strcasecmp(units->name, end) != 0)
        units++;
    number = roundl(number * units->factor);
    if (!units->name || number >= 0x1p64L)
        return false;
    *value = (uint64_t)number;
    return true;
}

bool quantity_parse_size(const char *text, uint64_t *bytes)
{
    static const struct unit units[] = {
        {"", 1},         {"B", 1},       {"K", 0x1p10},   {"KB", 0x1p10},  {"KiB", 0x1p10},
        {"M", 0x1p20},   {"MB", 0x1p20}, {"MiB", 0x1p20}, {"G", 0x1p30},   {"GB", 0x1p30},
        {"GiB", 0x1p30}, {"T", 0x1p40},  {"TB", 0x1p40},  {"TiB", 0x1p40}, {NULL, 0},
    };
    return parse_with_unit(text, units, bytes);
}

bool quantity_parse_duration(const char *text, uint64_t *nanoseconds)
{
    static const struct unit units[] = {
        {"", 1e9},   {"s", 1e9},    {"ms", 1e6},   {"us", 1e3}, {"ns", 1},
        {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}, {NULL, 0},
    };
    return parse_with_unit(text, units, nanoseconds);
}

bool quantity_parse_range(const char *text, bool (*parse)(const char *, uint64_t *),
                          uint64_t *least, uint64_t *most)
{
    const char *dash = strchrnul(text, '-'), *last = *dash ? dash + 1 : text;
    char *first = mem_substring(text, (size_t)(dash - text));
    *least = 0;
    *most = UINT64_MAX;
    bool valid = (*first || *last) && (!*first || parse(first, least)) &&
                 (!*last || parse(last, most)) && *least <= *most;
    free(first);
    return valid;
}
