/* What differs between the versions of Ruby that we read. testsuite/programs/scripts/ruby_layout.c
 * holds the strings against each version's headers; the frames are in no installed header. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ruby_layout {
    int major, minor;
    size_t frame_words;
    bool has_length_in_flags; /* of a short string */
};

static const struct ruby_layout ruby_layouts[] = {
    {3, 1, 8, true}, {3, 2, 8, false}, {3, 3, 7, false}, {3, 4, 7, false}, {4, 0, 7, false},
};

struct ruby_string {
    uintptr_t flags, class;
    long length;
    const char *text;
};

struct ruby_bytes {
    const char *start;
    size_t length;
};

/* None for a value that is no string. A short one has its text in place of the later members. */
static inline struct ruby_bytes ruby_bytes_of(const struct ruby_layout *layout, uintptr_t value)
{
    enum { TYPE_MASK = 0x1f, STRING = 5, IS_LONG = 1 << 13, LENGTH_SHIFT = 14, LENGTH_MASK = 0x1f };
    enum { LAST_CONSTANT = 8 };
    const struct ruby_string *string = (const struct ruby_string *)value;
    if (value <= LAST_CONSTANT || value % sizeof value || (string->flags & TYPE_MASK) != STRING)
        return (struct ruby_bytes){"", 0};
    if (string->flags & IS_LONG)
        return (struct ruby_bytes){string->text, (size_t)string->length};
    if (layout->has_length_in_flags)
        return (struct ruby_bytes){(const char *)&string->length,
                                   string->flags >> LENGTH_SHIFT & LENGTH_MASK};
    return (struct ruby_bytes){(const char *)&string->text, (size_t)string->length};
}
