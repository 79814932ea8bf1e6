#include "analyzer/top/glyphs.h"

#include "experiments/base/safe_text.h"

#include <langinfo.h>
#include <stdlib.h>

enum { ESCAPE_WIDTH = sizeof "\\xHH" - 1, ELLIPSIS_WIDTH = sizeof "..." - 1 };

struct glyph {
    wchar_t character; /* 0 for a byte that is escaped */
    size_t length;     /* in bytes */
    int width;
};

bool glyphs_are_unicode(void)
{
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

/* Unlike accents, these have no width because they steer the text, as by turning it around. */
static bool is_invisible_control(wchar_t character)
{
    return wcwidth(character) == 0 && ((character >= 0x2000 && character <= 0x206f) ||
                                       character == 0x61c || character == 0xfeff);
}

static struct glyph glyph_at(const char *text)
{
    size_t length = text_printable_length(text);
    if (length == 1)
        return (struct glyph){(unsigned char)*text, 1, 1};
    wchar_t character;
    if (length && glyphs_are_unicode() &&
        mbrtowc(&character, text, length, &(mbstate_t){0}) == length && wcwidth(character) >= 0 &&
        !is_invisible_control(character))
        return (struct glyph){character, length, wcwidth(character)};
    return (struct glyph){0, 1, ESCAPE_WIDTH};
}

int glyphs_width(const char *text)
{
    int width = 0;
    for (struct glyph glyph; *text; text += glyph.length) {
        glyph = glyph_at(text);
        width += glyph.width;
    }
    return width;
}

/* In bytes. */
static size_t fitting_length(const char *text, int width)
{
    size_t length = 0;
    for (struct glyph glyph; text[length] && (glyph = glyph_at(text + length)).width <= width;) {
        width -= glyph.width;
        length += glyph.length;
    }
    return length;
}

wchar_t *glyphs_fitted(const char *text, int width)
{
    size_t length = fitting_length(text, width);
    bool is_marked = text[length] && width > ELLIPSIS_WIDTH;
    if (is_marked)
        length = fitting_length(text, width - ELLIPSIS_WIDTH);
    wchar_t *result = mem_zeroed(length * ESCAPE_WIDTH + ELLIPSIS_WIDTH + 1, sizeof *result);
    wchar_t *next = result;
    for (const char *end = text + length; text < end;) {
        struct glyph glyph = glyph_at(text);
        if (glyph.character)
            *next++ = glyph.character;
        else
            next += swprintf(next, ESCAPE_WIDTH + 1, L"\\x%02x", (unsigned char)*text);
        text += glyph.length;
    }
    if (is_marked)
        wmemset(next, L'.', ELLIPSIS_WIDTH);
    return result;
}

void glyphs_wrap(struct string_list *lines, const char *text, int width)
{
    do {
        size_t length = fitting_length(text, width);
        const char *space = text[length] ? memrchr(text, ' ', length + 1) : NULL;
        if (space && space > text)
            length = (size_t)(space - text);
        else if (!length && *text)
            length = glyph_at(text).length;
        *MEM_APPEND(lines->items, lines->count) = mem_substring(text, length);
        text += length + strspn(text + length, " ");
    } while (*text);
}
