/* Builds elements of log.xml and map.xml in the caller's buffer. All of it is hook-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Always NUL-terminated. What does not fit is dropped, and sets `overflowed`. */
struct exp_text {
    char *data;
    size_t capacity;
    size_t length;
    bool overflowed;
};

struct exp_text exp_text_in(char *buffer, size_t capacity);
void exp_text_add(struct exp_text *text, const char *string);
void exp_text_add_bytes(struct exp_text *text, const char *bytes, size_t length);
void exp_text_add_number(struct exp_text *text, uint64_t value, unsigned base, unsigned min_digits);

/* Markup becomes entities; `%`, control characters and bytes past ASCII become `%HH%`. */
void exp_xml_escaped(struct exp_text *text, const char *bytes, size_t length);

/* Each adds ` name="value"`. */
void exp_xml_string(struct exp_text *text, const char *name, const char *value);
void exp_xml_number(struct exp_text *text, const char *name, uint64_t value);
void exp_xml_hex(struct exp_text *text, const char *name, uint64_t value);
void exp_xml_seconds(struct exp_text *text, const char *name, uint64_t nanoseconds);

/* Adds `<event kind="KIND" tstamp="..."`; the time is relative to the run's start. */
void exp_xml_event(struct exp_text *text, const char *kind, uint64_t nanoseconds);
/* Ends the open tag, as an empty element. */
void exp_xml_end(struct exp_text *text);
