/* Reads the XML dialect of log.xml and map.xml: many top-level elements, padding, `%HH%`. */
#pragma once

#include "experiments/base/error.h"

#include <stddef.h>
#include <stdint.h>

/* One allocation; all strings are unescaped. */
struct exp_element {
    const char *name;
    const char *text;         /* "" if there is none */
    const char *attributes[]; /* name, value, ..., NULL */
};

/* NULL if absent. */
const char *exp_attribute(const struct exp_element *element, const char *name);
bool exp_attribute_is(const struct exp_element *element, const char *name, const char *value);
/* Decimal, or hexadecimal after `0x`. */
uint64_t exp_attribute_number(const struct exp_element *element, const char *name,
                              uint64_t fallback);
/* `seconds.nanoseconds`, in nanoseconds; 0 if absent. */
uint64_t exp_attribute_time(const struct exp_element *element, const char *name);

/* Owns `element`. Children come before their parent. */
typedef void exp_element_handler(void *context, struct exp_element *element);

/* Hands over the whole top-level elements from `*offset` on, and moves it past them, so that a
 * growing file can be read again. After a failure, the elements before the fault were handled. */
bool exp_xml_read(const char *path, uint64_t *offset, exp_element_handler *handler, void *context,
                  struct exp_error *error);
/* After a read that ended at `offset`: fails if the file has less than the `written` bytes that its
 * writer counted, and is empty or ends inside an element. One that was edited passes. */
bool exp_xml_check_length(const char *path, uint64_t offset, uint64_t written,
                          struct exp_error *error);
