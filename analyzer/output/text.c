#include "analyzer/output/text.h"

#include "experiments/base/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

size_t text_character_length(const char *text)
{
    const uint8_t *bytes = (const uint8_t *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[length] || code > 0x10ffff || surrogate ? 0 : length;
}

size_t text_printable_length(const char *text)
{
    const uint8_t *bytes = (const uint8_t *)text;
    bool control = bytes[0] < 0x20 || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
    return control ? 0 : text_character_length(text);
}

void text_print(FILE *file, const char *text)
{
    while (*text) {
        const char *end = text;
        for (size_t length; (length = text_printable_length(end));)
            end += length;
        fwrite(text, 1, (size_t)(end - text), file);
        if (*end)
            fprintf(file, "\\x%02x", (uint8_t)*end++);
        text = end;
    }
}

char *text_escaped(const char *text, const char *reserved)
{
    char *result = mem_zeroed(strlen(text) + 1, strlen("\\xHH")), *end = result;
    while (*text) {
        size_t length = strchr(reserved, *text) ? 0 : text_printable_length(text);
        if (length)
            end = mempcpy(end, text, length);
        else
            end += sprintf(end, "\\x%02x", (uint8_t)*text);
        text += length ? length : 1;
    }
    return result;
}

size_t text_width(const char *text)
{
    size_t width = 0;
    while (*text) {
        size_t length = text_printable_length(text);
        width += length ? 1 : sizeof "\\xHH" - 1;
        text += length ? length : 1;
    }
    return width;
}

char *text_shortened(const char *text, size_t length)
{
    size_t kept = 0;
    while (text[kept] && kept < length) {
        size_t character = text_character_length(text + kept);
        kept += character ? character : 1;
    }
    return mem_format("%.*s%s", (int)kept, text, text[kept] ? "..." : "");
}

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
