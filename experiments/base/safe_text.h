/* Users' text made safe to show. */
#pragma once

#include "experiments/base/number_text.h"

#include <stdio.h>

/* The bytes of the printable UTF-8 character at `text`; 0 for a control character or a byte that
 * starts no valid character. */
size_t text_printable_length(const char *text);
/* The same, but control characters count as valid. */
size_t text_character_length(const char *text);

/* Writes whatever is not printable as \xHH. */
void text_print(FILE *file, const char *text);
/* Valid UTF-8 on one line: whatever is not printable, and each of `reserved`, becomes \xHH.
 * The caller frees it. */
char *text_escaped(const char *text, const char *reserved);
/* The columns that text_print fills. */
size_t text_width(const char *text);

/* Cut after about `length` bytes, between characters, and marked so. The caller frees it. */
char *text_shortened(const char *text, size_t length);
