#include "experiments/base/safe_text.h"

#include "experiments/base/memory.h"

#include <stdbool.h>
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
