#include "experiments/write/xml.h"

#include <string.h>

struct exp_text exp_text_in(char *buffer, size_t capacity)
{
    buffer[0] = '\0';
    return (struct exp_text){.data = buffer, .capacity = capacity};
}

void exp_text_add_bytes(struct exp_text *text, const char *bytes, size_t length)
{
    if (length >= text->capacity - text->length) {
        text->overflowed = true;
        return;
    }
    memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void exp_text_add(struct exp_text *text, const char *string)
{
    exp_text_add_bytes(text, string, strlen(string));
}

void exp_text_add_number(struct exp_text *text, uint64_t value, unsigned base, unsigned min_digits)
{
    char digits[64];
    size_t count = 0;
    do {
        digits[sizeof digits - ++count] = "0123456789abcdef"[value % base];
        value /= base;
    } while ((value || count < min_digits) && count < sizeof digits);
    exp_text_add_bytes(text, digits + sizeof digits - count, count);
}

static const char *entity_for(unsigned char byte)
{
    switch (byte) {
    case '&':
        return "&amp;";
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '"':
        return "&quot;";
    case '\'':
        return "&apos;";
    default:
        return NULL;
    }
}

void exp_xml_escaped(struct exp_text *text, const char *bytes, size_t length)
{
    static const char hex[] = "0123456789ABCDEF";
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)bytes[i];
        const char *entity = entity_for(byte);
        if (entity)
            exp_text_add(text, entity);
        else if (byte == '%' || byte < ' ' || byte > '~')
            exp_text_add_bytes(text, (char[]){'%', hex[byte / 16], hex[byte % 16], '%'}, 4);
        else
            exp_text_add_bytes(text, bytes + i, 1);
    }
}

static void open_attribute(struct exp_text *text, const char *name)
{
    exp_text_add(text, " ");
    exp_text_add(text, name);
    exp_text_add(text, "=\"");
}

void exp_xml_string(struct exp_text *text, const char *name, const char *value)
{
    open_attribute(text, name);
    exp_xml_escaped(text, value, strlen(value));
    exp_text_add(text, "\"");
}

void exp_xml_number(struct exp_text *text, const char *name, uint64_t value)
{
    open_attribute(text, name);
    exp_text_add_number(text, value, 10, 1);
    exp_text_add(text, "\"");
}

void exp_xml_hex(struct exp_text *text, const char *name, uint64_t value)
{
    open_attribute(text, name);
    exp_text_add(text, "0x");
    exp_text_add_number(text, value, 16, 1);
    exp_text_add(text, "\"");
}

void exp_xml_seconds(struct exp_text *text, const char *name, uint64_t nanoseconds)
{
    open_attribute(text, name);
    exp_text_add_number(text, nanoseconds / 1000000000, 10, 1);
    exp_text_add(text, ".");
    exp_text_add_number(text, nanoseconds % 1000000000, 10, 9);
    exp_text_add(text, "\"");
}

void exp_xml_event(struct exp_text *text, const char *kind, uint64_t nanoseconds)
{
    exp_text_add(text, "<event");
    exp_xml_string(text, "kind", kind);
    exp_xml_seconds(text, "tstamp", nanoseconds);
}

void exp_xml_end(struct exp_text *text)
{
    exp_text_add(text, "/>\n");
}
