#pragma once

#include "experiments/write/xml.h"

#include <stdarg.h>

/* A hook-safe printf for %d %i %u %o %x %p %c %s, with zero padding and the length modifiers.
 * Strings are escaped for XML. False for any other conversion. */
bool format_xml(struct exp_text *text, const char *format, va_list arguments);
