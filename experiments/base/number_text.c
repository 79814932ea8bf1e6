#include "experiments/base/number_text.h"

#include <inttypes.h>
#include <stdio.h>

struct short_text text_count(uint64_t count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct short_text result = {""};
    char *next = result.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    return result;
}

/* Three significant digits, in the largest unit that fits. `units` ends with NULL. */
static struct short_text scaled(uint64_t amount, double step, const char *const *units)
{
    double value = (double)amount;
    size_t unit = 0;
    for (; value >= step - 0.5 && units[unit + 1]; unit++)
        value /= step;
    int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, units[unit]);
    return result;
}

struct short_text text_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", NULL};
    return scaled(bytes, 1024, units);
}

struct short_text text_duration(uint64_t nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s", NULL};
    return scaled(nanoseconds, 1000, units);
}

struct short_text text_percent(double fraction)
{
    struct short_text result = {"<0.1%"};
    if (fraction <= 0 || fraction >= 0.0005)
        snprintf(result.text, sizeof result.text, "%.1f%%", fraction * 100);
    return result;
}

struct short_text text_share(uint64_t part, uint64_t whole)
{
    return text_percent(whole ? (double)part / (double)whole : 0);
}
